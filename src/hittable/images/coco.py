"""Saving images and their objects' masks as a COCO dataset."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError, InvalidValueError
from hittable.fields.wording import brief
from hittable.images.animation import checked_frames
from hittable.images.atomic import check_replaceable, checked_path, remove_drafts, replacing
from hittable.images.image import Image
from hittable.images.labels import Runs

_WAIT = 20
"""The file is written again once this many times as long has passed as that last took, which keeps the time linear."""

_BLOCK = 2**20


def save_coco(
    images: Iterable[Image], folder: str | os.PathLike[str], *, category: Callable[[str], str | None] | None = None
) -> None:
    """Write a COCO dataset: `images/000000.png` and so on, and `annotations.json` with each object's mask and box.

    images: each with the pass `object_id`. A generator may have any length, and if it is interrupted, the dataset
        holds the images so far.
    folder: is made if need be. A dataset that is in it is replaced.
    category: turns an object's name into that of its category, or into None to leave it out. An object without a name
        goes by that of its class, such as "Mesh". By default each name is a category.

    Each image's entry has its `file_name`. For a `Camera` or a `CalibratedCamera` it also has `K`, `world_to_camera`,
    `distortion` and `model` at time 0, as the latter takes them. Each annotation has an object's visible pixels as a
    run-length mask, their `bbox` and `area`, its `object_id` and `name`, and its matrix in `Image.poses` as
    `object_to_world`. Categories are numbered from 1 as the scenes' objects first bring them up, whether or not those
    show.

    The further images of an earlier, longer dataset stay, but are not listed. If the process is killed, the file is
    still whole, but may lack the latest images.
    """
    path = checked_path("save_coco", folder, "folder")
    if category is not None and not callable(category):
        raise InvalidValueError(f"save_coco: category must be a function of a name, not {brief(category)}")
    try:
        (path / "images").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"{path}: cannot write: {error.strerror or error}") from None
    for name in ("annotations.json", _file_name(0)):
        check_replaceable(path / name)
    with tempfile.TemporaryFile(dir=path) as entries, tempfile.TemporaryFile(dir=path) as annotations:
        dataset = _Dataset(path, (entries, annotations), category or str)
        try:
            for image in checked_frames(images, "save_coco", "image"):
                dataset.add(image)
        finally:
            if dataset.image_count:
                dataset.publish()


class _Dataset:
    """Appends the items of `images` and `annotations` to a temporary file each, and now and then joins those."""

    def __init__(self, folder: Path, spools: tuple[IO[bytes], ...], category: Callable[[str], str | None]) -> None:
        self._path, self._spools, self._category = folder / "annotations.json", spools, category
        self._categories: dict[str, int] = {}
        self._ends = [0, 0]  # of the last whole image in each spool
        self.image_count, self._annotation_count, self._due = 0, 0, 0.0

    def add(self, image: Image) -> None:
        number, (height, width) = self.image_count, image.alpha.shape
        if "object_id" not in image:
            raise InvalidValueError(f"save_coco: image {number} has no object ids; give render passes=['object_id']")
        name, annotations = _file_name(number), list(self._annotations(image))
        if not number:  # an earlier dataset's annotations must not outlive its images
            remove_drafts(self._path)
            self.publish()
        image.save(self._path.parent / name)
        entry = {"id": number, "file_name": name, "width": width, "height": height, **image._calibration}
        try:
            for spool, items in zip(self._spools, ([entry], annotations), strict=True):
                for item in items:
                    spool.write(b",\n" * bool(spool.tell()) + json.dumps(item, separators=(",", ":")).encode())
                spool.flush()
        except OSError as error:
            raise FileError(f"{self._path}: cannot write: {error.strerror or error}") from None
        self._ends, self.image_count = [spool.tell() for spool in self._spools], number + 1
        if not number or time.monotonic() >= self._due:
            self.publish()

    def publish(self) -> None:
        """Replace `annotations.json` all at once, so that even a killed process leaves a whole one."""
        started = time.monotonic()
        categories = [{"id": number, "name": name} for name, number in self._categories.items()]
        with replacing(self._path) as draft, draft.open("wb") as file:
            file.write(b'{"info":{},"licenses":[],"categories":' + json.dumps(categories).encode())
            for key, spool, end in zip((b"images", b"annotations"), self._spools, self._ends, strict=True):
                file.write(b',\n"%s":[\n' % key)
                spool.seek(0)
                file.writelines(spool.read(min(_BLOCK, end - start)) for start in range(0, end, _BLOCK))
                file.write(b"]")
            file.write(b"}\n")
        self._due = time.monotonic() + _WAIT * (time.monotonic() - started)

    def _annotations(self, image: Image) -> Iterator[dict[str, Any]]:
        names = [type(item).__name__ if item.name is None else item.name for item in image.objects]
        # Hidden objects count too, so that categories are numbered alike from any view of a scene.
        categories = {name: self._category_id(name) for name in dict.fromkeys(names)}
        height, width = image.alpha.shape
        runs = Runs.of(image["object_id"].T)  # COCO counts down the columns
        pieces = (np.split(x, runs.firsts[1:]) for x in (runs.starts, runs.ends))
        for number, (top, left, bottom, right), starts, ends in zip(
            runs.ids, runs.boxes(height), *pieces, strict=False
        ):
            if category := categories[names[number]]:
                self._annotation_count += 1
                yield {
                    "id": self._annotation_count,
                    "image_id": self.image_count,
                    "category_id": category,
                    "object_id": number,
                    "name": image.objects[number].name,
                    "object_to_world": image.poses[number].tolist(),
                    "bbox": [left, top, right - left, bottom - top],
                    "area": int((ends - starts).sum()),
                    "iscrowd": 0,
                    "segmentation": {"size": [height, width], "counts": _encoded(starts, ends, height * width)},
                }

    def _category_id(self, name: str) -> int | None:
        if (category := self._category(name)) is None:
            return None
        if not isinstance(category, str):
            raise InvalidValueError(f"save_coco: category must give a name or None, not {brief(category)} for {name!r}")
        return self._categories.setdefault(category, len(self._categories) + 1)


def _file_name(number: int) -> str:
    return f"images/{number:06}.png"


def _encoded(starts: NDArray[np.intp], ends: NDArray[np.intp], total: int) -> str:
    """Return COCO's compressed text for a mask: the lengths of its gaps and runs by turns, five bits to a letter."""
    is_apart = starts[1:] != ends[:-1]
    edges = np.column_stack([starts[np.append(True, is_apart)], ends[np.append(is_apart, True)]]).ravel()
    counts = np.diff(edges if edges[-1] == total else np.append(edges, total), prepend=0).astype(np.int64)
    counts[3:] -= counts[1:-2].copy()
    shifted = counts[:, None] >> np.arange(0, 40, 5)
    has_more = (shifted < -16) | (shifted > 15)  # the last five bits carry the sign
    is_written = np.column_stack([np.ones(len(counts), bool), has_more[:, :-1]])
    return str((48 + (shifted & 31) + 32 * has_more)[is_written].astype(np.uint8).tobytes().decode())
