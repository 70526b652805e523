"""A checkpoint file is an uncompressed ZIP archive of JSON and .npy arrays, with no pickle.

`taken.npy` is int32 of shape (height, width), and says that a pixel holds samples 0 to `taken - 1`. `sums.npy` is
float64 of shape (height, width, 5). It holds the sums of red, green and blue, the number of camera rays that hit
nothing, and the number of finite samples.

A shadow catcher adds 12 sums before the last. The first four are the background that it hides and the rays that it
stops. Then come the light that it receives, and the light that it would without the objects, each with an unused
fourth.

`header.json` has these keys. Digests are SHA-256, and count floats to 36 bits.

- `format` and `version` are "hittable checkpoint" and 2, and `release` is the version of `hittable`.
- `settings` has the nine that must not change, with null for no limit, and `camera` is the automatic camera, if any.
- `scene` digests the scene's classes, fields and arrays, without names and built-in classes' defaults.
- `compiled` is a graph from your own classes through each value that was compiled in, with its digest, and `derived`
  digests their derived values.
- `seconds` is the time spent sampling, in all runs.
- `noise` names the arrays `noise1/*.npy`, which hold the noise estimates and may be ignored.

A later version is refused. Version 1 is converted when samples are added. It has a digest `code` in place of `release`,
`camera`, `compiled` and `derived`, and holds a catcher's light in grey.
"""

import copy
import importlib.metadata
import json
import logging
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from hittable.cameras.camera import Camera
from hittable.errors import FileError, HittableWarning
from hittable.fields.dependencies import Read
from hittable.film.film import Film
from hittable.rendering.checkpoint.fingerprint import Fingerprint
from hittable.rendering.checkpoint.storage import CheckpointCopy, CheckpointFile
from hittable.rendering.checkpoint.version_1 import migrate_catchers
from hittable.rendering.settings import MAX_SAMPLES, Settings
from hittable.scene.scene import Scene

_FORMAT, _VERSION = "hittable checkpoint", 2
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
    """The checkpoint of a render. Making one refuses a file that is damaged or another render's.

    `scene` is the one to render: it has the automatic camera that the file's samples were taken with.
    `is_confirmed` is False while it is not known that this release renders the image that the file holds.
    """

    def __init__(self, storage: CheckpointFile | CheckpointCopy, scene: Scene, settings: Settings) -> None:
        self._storage, self.path, self._fingerprint = storage, storage.path, Fingerprint(scene, settings)
        self._header = self._checked_header() if storage.exists() else None
        self._identity: dict[str, Any] = {"format": _FORMAT, "version": _VERSION, "release": _release()}
        self.is_confirmed = self._header is None or self._header.get("release") == self._identity["release"]
        self.scene, self._is_announced, self._began = copy.copy(scene), False, monotonic()
        self._due = self._began + _SHORTEST_GAP
        if scene.camera is None:
            self.scene.camera = camera = self._automatic_camera(scene, settings.size[0] / settings.size[1])
            self._identity["camera"] = {name: getattr(camera, name) for name in ("position", "look_at", "up", "fov")}

    @property
    def is_due(self) -> bool:
        return monotonic() >= self._due

    def _automatic_camera(self, scene: Scene, aspect: float) -> Camera:
        if self._header and self._header["version"] > 1:
            with self.reading():
                return Camera(**self._header["camera"])
        # That of version 1 did not take caught shadows in.
        return Camera.framing(scene.world if self._header else scene, up=scene.up, aspect=aspect)

    def note_compiled(self, reads: Iterable[Read]) -> None:
        """Take what the scene's kernels read, which each save then records."""
        self._identity |= self._fingerprint.header(reads)

    def start_again(self) -> None:
        """Set the file aside, and go on without its samples."""
        self._storage.set_aside()
        self._header = None

    def restore(self, film: Film, samples: int) -> History:
        """Fill an empty film. `samples` is how many the render wants."""
        if self._header is None:
            return History()
        with self._storage.opened() as file, self.reading(), zipfile.ZipFile(file) as archive:
            if self._header["version"] == 1 and film.has_catchers:
                migrate_catchers(_read(archive, "sums"), film.sums)
            else:
                _read_into(archive, "sums", film.sums)
            _read_into(archive, "taken", film.taken)
            (fewest, most), film.total = film.sample_range(), int(film.taken.sum(dtype=np.int64))
            if fewest < 0 or most > MAX_SAMPLES or not (film.counts <= film.taken).all():
                raise ValueError("its counts of samples are impossible")
            noise = {name: _read(archive, name) for name in self._header["noise"]}
            history = History(float(self._header["seconds"]), noise)
        if not self._is_announced:
            self._is_announced = True
            logging.getLogger("hittable").info("resuming %s, which holds %s", self.path, samples_held(fewest, most))
            if most > samples:
                held = f"{self.path} holds up to {most:,} samples a pixel, not just {samples:,}"
                warnings.warn(f"{held}; the image has them all", HittableWarning, stacklevel=2)
        return history

    def save(self, film: Film, history: History) -> None:
        def write(file: BinaryIO) -> None:
            with film.lock, zipfile.ZipFile(file, "w") as archive:
                arrays: dict[str, NDArray[Any]] = {"sums": film.sums, "taken": film.taken, **history.noise}
                archive.writestr(_HEADER, json.dumps(header))
                for name, array in arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        npy.write_array(member, array, (1, 0), allow_pickle=False)

        header, started = self._identity | {"seconds": history.seconds, "noise": list(history.noise)}, monotonic()
        self._storage.save(write)
        now = monotonic()
        gap = min(max((now - self._began) / 4, _SHORTEST_GAP), _LONGEST_GAP)
        self._due = now + max(gap, _GAP_IN_SAVES * (now - started))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Report what goes wrong within the block as damage to the file."""
        try:
            yield
        except _DAMAGE as error:
            raise self._refusal(f"it is damaged, or is not a checkpoint ({error})") from None

    def _checked_header(self) -> dict[str, Any]:
        with self._storage.opened() as file, self.reading(), zipfile.ZipFile(file) as archive:
            header: dict[str, Any] = json.loads(archive.read(_HEADER))
            if header["format"] != _FORMAT:
                raise ValueError(f"its format is {header['format']!r}")
            if header["version"] not in (1, _VERSION):
                raise self._refusal(f"it is of version {header['version']!r}, which needs a newer hittable")
            if difference := self._fingerprint.difference_from(header):
                raise self._refusal(f"it was made with {difference}")
            if member := archive.testzip():
                raise ValueError(f"{member} fails its checksum")
        return header

    def _refusal(self, cause: str) -> FileError:
        return FileError(f"{self.path}: cannot resume: {cause}; it is left as it is, so delete it or name another")


def _release() -> str:
    return importlib.metadata.version("hittable")


def samples_held(fewest: int, most: int) -> str:
    count = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    return f"{count} sample{'s' * (count != '1')} a pixel"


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
