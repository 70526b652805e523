"""Where a checkpoint's bytes are kept: in a file that one render has to itself, or in a worker's memory."""

import io
import itertools
import os
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Self

from hittable.errors import FileError, HittableWarning
from hittable.files import reading
from hittable.images.atomic import check_replaceable, remove_drafts, replacing


class CheckpointFile:
    """A file that is locked within a `with` block. Entering refuses one that is in use or cannot be written.

    The system releases the lock when a process ends, however it ends.
    """

    def __init__(self, path: Path) -> None:
        from filelock import FileLock  # it is slow to import

        self.path, self._target, self._has_failed = path, Path(os.path.realpath(path)), False
        # Each save replaces the file, so the lock is on another. Its name is short enough for any folder.
        name = f".{self._target.name[:50]}.{zlib.crc32(os.fsencode(self._target.name.casefold())):08x}.lock"
        self._lock = FileLock(self._target.parent / name, blocking=False)

    def __enter__(self) -> Self:
        check_replaceable(self.path)
        try:
            self._lock.acquire()
        except TimeoutError:
            raise FileError(f"{self.path}: another render is using it; end that one, or name another file") from None
        except OSError as error:
            raise FileError(f"{self.path}: cannot lock {self._lock.lock_file}: {error.strerror or error}") from None
        remove_drafts(self.path)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # on Windows, the library removes it
            os.unlink(self._lock.lock_file)
        self._lock.release()

    def exists(self) -> bool:
        return self.path.exists()

    def contents(self) -> bytes | None:
        with reading(self.path):
            return self.path.read_bytes() if self.exists() else None

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        with reading(self.path), self.path.open("rb") as file:
            yield file

    def save(self, write: Callable[[BinaryIO], object]) -> None:
        """Replace its contents. A failure only warns, since giving up would lose the samples in memory."""
        try:
            with replacing(self.path) as draft, draft.open("wb") as file:
                write(file)
        except FileError as error:
            if not self._has_failed:
                self._has_failed = True
                message = f"{error}; the render goes on, and an earlier save is kept"
                warnings.warn(message, HittableWarning, stacklevel=2)

    def set_aside(self) -> None:
        """Rename a file whose samples are of another image than this release renders, and say so."""
        names = (self._target.with_name(f"{self._target.name}.old{k if k > 1 else ''}") for k in itertools.count(1))
        kept = next(name for name in names if not os.path.lexists(name))
        cause = "another release of hittable made it, and this one renders the scene differently"
        try:
            self._target.rename(kept)
        except OSError as error:
            raise FileError(f"{self.path}: cannot resume: {cause}; nor can it be renamed: {error.strerror}") from None
        warnings.warn(f"{self.path}: {cause}; it is kept as {kept}, and the render starts again", HittableWarning, 2)


class CheckpointCopy:
    """A copy of a file's contents, which a worker adds to and sends back."""

    def __init__(self, path: Path, contents: bytes | None) -> None:
        self.path, self.contents, self.has_changed, self.is_set_aside = path, contents, False, False

    def exists(self) -> bool:
        return self.contents is not None

    def opened(self) -> BinaryIO:
        return io.BytesIO(self.contents or b"")

    def save(self, write: Callable[[BinaryIO], object]) -> None:
        write(file := io.BytesIO())
        self.contents, self.has_changed = file.getvalue(), True

    def set_aside(self) -> None:
        self.contents, self.has_changed, self.is_set_aside = None, True, True
