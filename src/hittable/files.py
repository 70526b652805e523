"""Error messages for files that cannot be read, and a record of which files were used."""

import difflib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.util import find_spec
from pathlib import Path

from hittable.errors import FileError
from hittable.extras import install_advice

_opened: ContextVar[set[Path] | None] = ContextVar("opened", default=None)


@contextmanager
def noting_reads() -> Iterator[set[Path]]:
    """Yield a set that collects the files that are read, or looked for, within the block."""
    paths: set[Path] = set()
    token = _opened.set(paths)
    try:
        yield paths
    finally:
        _opened.reset(token)
        note_use(*paths)  # for a block around this one


def note_use(*paths: Path) -> None:
    if (opened := _opened.get()) is not None:
        opened.update(paths)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's errors within the block into a FileError that names `path`."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe might never end
            raise OSError("it is a folder" if path.is_dir() else "it is not an ordinary file")
        note_use(path)
        yield
    except FileNotFoundError:
        raise FileError(f"{path}: there is no such file{_near_miss(path)}") from None
    except OSError as error:
        raise FileError(f"{path}: cannot read: {error.strerror or error}") from None


def require_extra(path: Path, extra: str, *modules: str) -> None:
    """Raise FileError, with the command that installs `extra`, if a module that the file needs is missing."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise FileError(f"{path}: it needs {' and '.join(missing)}; {install_advice(extra)}")


def _near_miss(path: Path) -> str:
    with suppress(OSError):
        names = {name.lower(): name for name in os.listdir(path.parent)}
        for near in difflib.get_close_matches(path.name.lower(), names, n=1, cutoff=0.8):
            return f"; did you mean {names[near]!r}?"
    return ""
