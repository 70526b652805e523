"""Replacing a file all at once, so that a failed write never damages an earlier one."""

import errno
import os
import secrets
import stat
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hittable.errors import FileError, InvalidValueError
from hittable.fields.wording import brief


def checked_path(owner: str, path: object, argument: str = "path") -> Path:
    if not isinstance(path, (str, bytes, os.PathLike)) or "\0" in (name := os.fsdecode(path)):
        raise InvalidValueError(f"{owner}: {argument} must be the name of a file, not {brief(path)}")
    return Path(name)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty file with the same extension, which becomes `path` if the block succeeds."""
    with _draft_for(path) as (draft, target):
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could keep the new name and lose the contents
        if target.exists():
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)


def write_or_rescue(path: Path, write: Callable[[Path], object]) -> None:
    """Replace `path` with what `write` puts in a file. If that fails, write it elsewhere, and name that in the error.

    It is for what took long to make, and would end with the process.
    """
    try:
        with replacing(path) as draft:
            write(draft)
    except FileError as error:
        for folder in (path.parent, None):  # the latter is the system's folder for temporary files
            with suppress(OSError):
                raise FileError(f"{error}; it is saved as {_rescued(path, folder, write)} instead") from None
        raise


def _rescued(path: Path, folder: Path | None, write: Callable[[Path], object]) -> Path:
    descriptor, name = tempfile.mkstemp(path.suffix.lower(), f"{path.stem[:40]}-rescued-", folder)
    os.close(descriptor)
    try:
        write(Path(name))
    except BaseException:
        os.unlink(name)
        raise
    return Path(name)


def check_replaceable(path: Path) -> None:
    """Raise the FileError that `replacing` would, leaving nothing behind."""
    with _draft_for(path):
        pass


def remove_drafts(path: Path) -> None:
    """Remove the temporary files for `path` that a killed process left behind."""
    target = Path(os.path.realpath(path))
    for draft in target.parent.glob(_draft_prefix(target) + "*"):
        with suppress(OSError):  # another user's, in a shared folder
            draft.unlink()


def _draft_prefix(target: Path) -> str:
    return f".hittable-{zlib.crc32(os.fsencode(target.name)):08x}-"


@contextmanager
def _draft_for(path: Path) -> Iterator[tuple[Path, Path]]:
    try:
        target = Path(os.path.realpath(path))  # write through a link, as open() does
        _check_target(target)
        draft = target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(8)}{path.suffix.lower()}")
        try:
            draft.touch(exist_ok=False)  # tempfile's would be readable by their owner only
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"{path}: cannot write: {error.strerror or error}") from None


def _check_target(target: Path) -> None:
    if not target.parent.is_dir():
        raise OSError(f"there is no folder {target.parent}")
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        return
    if not stat.S_ISREG(mode):
        raise OSError("it is a folder" if stat.S_ISDIR(mode) else "it is not an ordinary file")
    if not os.access(target, os.W_OK):  # renaming over a read-only file would succeed
        raise PermissionError(os.strerror(errno.EACCES))
