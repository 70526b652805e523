"""The files beside a saved scene. Each is named after its contents, so a new save never disturbs an old one."""

import contextlib
import hashlib
import io
import itertools
import re
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError, HittableError
from hittable.images.atomic import replacing
from hittable.images.image_table import ImageTable

_UNSAFE = re.compile(r"[^\w .+()-]|^ +")


class Assets:
    """Stores arrays and images, and gives their paths from the scene file. If the block fails, they are removed."""

    def __init__(self, scene_file: Path) -> None:
        self._folder = scene_file.with_name(_UNSAFE.sub("_", scene_file.stem) + "_files")
        self._stored: dict[int, tuple[object, str]] = {}  # holding each object keeps its id from being used again
        self._new_files: list[Path] = []
        self._is_folder_new = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is not None:
            with contextlib.suppress(OSError):
                for file in self._new_files:
                    file.unlink(missing_ok=True)
                if self._is_folder_new:
                    self._folder.rmdir()

    def array(self, role: str, array: NDArray[Any]) -> str:
        if id(array) not in self._stored:
            self._stored[id(array)] = array, self._store(role, ".npy", _npy(array))
        return self._stored[id(array)][1]

    def image(self, image: ImageTable) -> str:
        if id(image) not in self._stored:
            self._stored[id(image)] = image, self._store(*_encoded(image))
        return self._stored[id(image)][1]

    def _store(self, stem: str, suffix: str, contents: bytes) -> str:
        stem = re.sub(r"-[0-9a-f]{12}$", "", _UNSAFE.sub("_", stem))[:40]
        stem += f"-{hashlib.sha256(contents).hexdigest()[:12]}"
        try:
            if not self._folder.is_dir():
                self._folder.mkdir()
                self._is_folder_new = True
            for attempt in itertools.count(1):  # someone may have painted over an earlier copy
                file = self._folder / (stem + ("" if attempt == 1 else f"-{attempt}") + suffix)
                if not file.exists() and not file.is_symlink():
                    self._new_files.append(file)
                    with replacing(file) as draft:
                        draft.write_bytes(contents)
                    break
                if file.is_file() and file.read_bytes() == contents:
                    break
        except OSError as error:
            raise FileError(f"{self._folder}: cannot write: {error.strerror or error}") from None
        return f"{self._folder.name}/{file.name}"


def _npy(array: NDArray[Any]) -> bytes:
    encoded = io.BytesIO()
    np.save(encoded, array, allow_pickle=False)
    return encoded.getvalue()


def _encoded(image: ImageTable) -> tuple[str, str, bytes]:
    """Return a stem, suffix and contents: the image's own file if that is unchanged, else its exact pixels."""
    path = image.path
    if path is not None and re.fullmatch(r"\.\w{1,8}", path.suffix):
        with contextlib.suppress(HittableError, OSError):
            contents = path.read_bytes() if path.is_file() else None
            if contents is not None and type(image).of(path) is image:
                return path.stem, path.suffix.lower(), contents
    stem, pixels = "picture" if path is None else path.stem, image.pixels
    if pixels.dtype != np.uint8:
        return stem, ".npy", _npy(pixels)
    import PIL.Image  # slow to import, and many scenes have no images

    encoded = io.BytesIO()
    PIL.Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels).save(encoded, "PNG", compress_level=3)
    return stem, ".png", encoded.getvalue()
