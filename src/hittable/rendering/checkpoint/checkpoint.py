"""A film on disk, from which a render resumes. docs/long-jobs.md describes the format."""

import copy
import json
import logging
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from hittable.cameras.camera import Camera
from hittable.errors import FileError, HittableWarning
from hittable.files import reading
from hittable.film.film import Film, sum_count
from hittable.images.atomic import check_replaceable, remove_drafts, replacing
from hittable.rendering.checkpoint.fingerprint import Fingerprint
from hittable.rendering.settings import MAX_SAMPLES
from hittable.scene.scene import Scene

_FORMAT, _VERSIONS = "hittable checkpoint", (1, 2)
"""They differ only for shadow catchers, so a film without any is written as version 1."""

_HEADER = "header.json"
_SHORTEST_GAP, _LONGEST_GAP = 1.0, 60.0
_GAP_IN_SAVES = 20
"""Sampling waits while the film is written, and this keeps that to a twentieth of the time."""

_CHUNK = 2**24
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError)


@dataclass(frozen=True)
class History:
    """What a checkpoint holds besides the film: the time spent on it, and what `noise` has measured."""

    seconds: float = 0.0
    noise: Mapping[str, NDArray[Any]] = field(default_factory=dict)


class Checkpoint:
    """A checkpoint file. Making one refuses a file that is damaged or another render's, or cannot be written."""

    def __init__(self, path: Path, fingerprint: Fingerprint) -> None:
        self.path, self.fingerprint = path, fingerprint
        check_replaceable(path)
        self._header = self._checked_header() if path.exists() else None
        remove_drafts(path)
        self.failure: FileError | None = None
        self.saves, self._began = 0, monotonic()
        self._due = self._began + _SHORTEST_GAP

    @property
    def is_due(self) -> bool:
        return monotonic() >= self._due

    @property
    def _frames_shadows(self) -> bool:
        """Whether the samples' automatic camera takes caught shadows in, which that of version 1 did not."""
        return self._header is None or bool(self._header.get("frames_shadows"))

    def as_begun(self, scene: Scene, size: tuple[int, int]) -> Scene:
        """Return the scene with the camera that the file's samples were taken with."""
        if scene.camera is None and not self._frames_shadows:
            scene = copy.copy(scene)
            scene.camera = Camera.framing(scene.world, up=scene.up, aspect=size[0] / size[1])
        return scene

    def restore(self, film: Film, samples: int) -> History:
        """Fill an empty film. `samples` is how many the render wants."""
        if self._header is None:
            return History()
        with self.reading(), zipfile.ZipFile(self.path) as archive:
            if self._header["version"] == 1 and film.has_catchers:
                _migrate_catchers(_read(archive, "sums"), film.sums)
            else:
                _read_into(archive, "sums", film.sums)
            _read_into(archive, "taken", film.taken)
            (fewest, most), film.total = film.sample_range(), int(film.taken.sum(dtype=np.int64))
            if fewest < 0 or most > MAX_SAMPLES or not (film.counts <= film.taken).all():
                raise ValueError("its counts of samples are impossible")
            noise = {name: _read(archive, name) for name in self._header["noise"]}
            history = History(float(self._header["seconds"]), noise)
        logging.getLogger("hittable").info("resuming %s, which holds %s", self.path, samples_held(fewest, most))
        if most > samples:
            message = f"{self.path} holds up to {most:,} samples a pixel, not just {samples:,}; the image has them all"
            warnings.warn(message, HittableWarning, stacklevel=2)
        return history

    def save(self, film: Film, history: History) -> None:
        header = {"format": _FORMAT, "version": 1, **self.fingerprint._asdict()}
        if film.has_catchers:
            header |= {"version": 2, "frames_shadows": self._frames_shadows}
        header |= {"seconds": history.seconds, "noise": list(history.noise)}
        with self._saving() as draft, film.lock, zipfile.ZipFile(draft, "w") as archive:
            arrays: dict[str, NDArray[Any]] = {"sums": film.sums, "taken": film.taken, **history.noise}
            archive.writestr(_HEADER, json.dumps(header, indent=1))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array(member, array, (1, 0), allow_pickle=False)

    def save_copy(self, contents: bytes) -> None:
        """Save a checkpoint that a worker made."""
        with self._saving() as draft:
            draft.write_bytes(contents)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Report what goes wrong within the block as damage to the file."""
        try:
            yield
        except _DAMAGE as error:
            raise self._refusal(f"it is damaged, or is not a checkpoint ({error})") from None

    @contextmanager
    def _saving(self) -> Iterator[Path]:
        """Yield a draft to write. A failure only warns, since giving up would lose the samples in memory."""
        started = monotonic()
        try:
            with replacing(self.path) as draft:
                yield draft
            self.saves += 1
        except FileError as error:
            if self.failure is None:
                self.failure = error
                warnings.warn(
                    f"{error}; the render goes on, and an earlier save is kept", HittableWarning, stacklevel=2
                )
        now = monotonic()
        gap = min(max((now - self._began) / 4, _SHORTEST_GAP), _LONGEST_GAP)
        self._due = now + max(gap, _GAP_IN_SAVES * (now - started))

    def _checked_header(self) -> dict[str, Any]:
        with reading(self.path), self.path.open("rb") as file, self.reading(), zipfile.ZipFile(file) as archive:
            header: dict[str, Any] = json.loads(archive.read(_HEADER))
            if header["format"] != _FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] not in _VERSIONS:
                raise self._refusal(f"it is of version {header['version']!r}, which needs a newer hittable")
            theirs = Fingerprint(header["scene"], header["code"], dict(header["settings"]))
            if difference := self.fingerprint.difference_from(theirs):
                raise self._refusal(f"it was made with {difference}")
            if member := archive.testzip():
                raise ValueError(f"{member} fails its checksum")
        return header

    def _refusal(self, cause: str) -> FileError:
        return FileError(f"{self.path}: cannot resume: {cause}; it is left as it is, so delete it or name another")


def samples_held(fewest: int, most: int) -> str:
    count = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    return f"{count} sample{'s' * (count != '1')} a pixel"


def _migrate_catchers(old: NDArray[Any], sums: NDArray[Any]) -> None:
    """Fill in sums from version 1's, whose third and last plane held a catcher's light and its reference in grey."""
    if old.shape != (*sums.shape[:2], sum_count(3)) or old.dtype != sums.dtype:
        raise ValueError(f"sums is not {sums.dtype} of shape {(*sums.shape[:2], sum_count(3))}")
    sums[..., :8], sums[..., -1] = old[..., :8], old[..., -1]
    sums[..., 8:11], sums[..., 12:15] = old[..., 8:9], old[..., 9:10]


def _read(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(f"{name}.npy") as member:
        return npy.read_array(member, allow_pickle=False)


def _read_into(archive: zipfile.ZipFile, name: str, array: NDArray[Any]) -> None:
    """Read an array a piece at a time, since a large film would not fit in memory twice."""
    with archive.open(f"{name}.npy") as member:
        npy.read_magic(member)
        if npy.read_array_header_1_0(member) != (array.shape, False, array.dtype):
            raise ValueError(f"{name} is not {array.dtype} of shape {array.shape}")
        target = array.reshape(-1).view(np.uint8)
        for start in range(0, len(target), _CHUNK):
            piece = target[start : start + _CHUNK]
            piece[:] = np.frombuffer(member.read(len(piece)), np.uint8, len(piece))
