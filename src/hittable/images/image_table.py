"""The value of a field that takes an image. Each file is read once while it is in use."""

import hashlib
import os
import threading
import weakref
from collections.abc import Hashable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.fields.convert import numbers
from hittable.fields.table import Table
from hittable.fields.wording import brief
from hittable.files import reading
from hittable.images.reading import read_image, size_problem

_RECENT_BYTES = 256 * 2**20
_RECENT_COUNT = 16

_alive: "weakref.WeakValueDictionary[Hashable, ImageTable]" = weakref.WeakValueDictionary()
_recent: dict[Hashable, "ImageTable"] = {}
_lock = threading.Lock()


class ImageTable(Table):
    """An image as a table, laid out as a subclass's `_arrange` chooses. `path` is None unless it came from a file."""

    path: Path | None

    def __init__(self, pixels: NDArray[Any], path: Path | None = None) -> None:
        self.path = path
        self._array = self._arrange(pixels)
        self._array.flags.writeable = False

    def _arrange(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """Lay out pixels, such as `read_image` gives, in a new C-contiguous array."""
        raise NotImplementedError

    @property
    def pixels(self) -> NDArray[Any]:
        """The pixels as (height, width, channels), from which an equal image can be made."""
        raise NotImplementedError

    @classmethod
    def of(cls, source: Any) -> Self:
        """Return the image for a path, the bytes of a file, or an array."""
        if isinstance(source, ImageTable):
            return source if isinstance(source, cls) else cls(source.pixels, source.path)
        if isinstance(source, (bytes, bytearray, memoryview)):
            return cls._shared(hashlib.sha256(source).digest(), bytes(source))
        if not isinstance(source, (str, os.PathLike)):
            return cls(_checked(source))
        name = os.fsdecode(source)
        if not name or "://" in name or "\0" in name:
            raise InvalidValueError(f"must name a local file, not {name!r}")
        path = Path(name)
        with reading(path):
            status = path.stat()
        return cls._shared(
            (path.resolve(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns), path
        )

    @classmethod
    def _shared(cls, identity: Hashable, source: Path | bytes) -> Self:
        key: Any = cls, identity
        table = _alive.get(key)
        if not isinstance(table, cls):
            table = cls(read_image(source), source.absolute() if isinstance(source, Path) else None)
        with _lock:
            _recent.pop(key, None)
            _alive[key] = _recent[key] = table
            while (
                len(_recent) > _RECENT_COUNT or sum(p.array.nbytes for p in list(_recent.values())[:-1]) > _RECENT_BYTES
            ):
                del _recent[next(iter(_recent))]
        return table

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.pixels, self.path)

    def __repr__(self) -> str:
        return repr(str(self.path)) if self.path else brief(self.pixels)


def _checked(source: Any) -> NDArray[Any]:
    expected = "a file, or an array of shape (height, width) or (height, width, 1 to 4)"
    array = numbers(source, expected)
    if array.ndim == 2:
        array = array[:, :, None]
    if array.ndim != 3 or array.size == 0 or array.shape[2] > 4:
        raise InvalidValueError(f"must be {expected}, not {brief(source)}")
    if problem := size_problem(*array.shape[:2]):
        raise InvalidValueError(problem)
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return array.astype(np.uint8 if array.itemsize == 1 else np.uint16, copy=False)
    if array.dtype.kind in "iu" and array.max() > 1:
        raise InvalidValueError(f"is an array of {array.dtype}, which has no known white; use uint8, uint16 or floats")
    with np.errstate(over="ignore"):
        return array.astype(np.float32, copy=False)
