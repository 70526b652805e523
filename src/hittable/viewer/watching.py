"""Noticing that any of a changing set of files has been saved."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, suppress
from pathlib import Path

from hittable.errors import FileError

Stamp = tuple[int, int, int, int] | None

_QUIET_MS = 30
_LONGEST_BURST_MS = 1000
_LOOK_AGAIN_MS = 500
_CLOCK_TICK_NS = 20_000_000
_UNKNOWN: Stamp = (-1, -1, -1, -1)


class Watcher:
    """Watches the files' folders, since an editor may save by renaming, and compares the files' own `stat`s."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._always = {file.absolute() for file in files}
        self._stamps: dict[Path, Stamp] = dict.fromkeys(self._always)
        self.begin_reading()

    def begin_reading(self) -> None:
        """Mark the start of a load. Any later change is one that the load may have missed."""
        self._stamps = {file: _stamp(file) for file in self._stamps}
        self._began = time.time_ns() - _CLOCK_TICK_NS

    def watch(self, files: Iterable[Path]) -> None:
        """Watch the files that this load read, in place of those that the previous one did."""
        old, self._stamps = self._stamps, {}
        for file in self._always | {file.absolute() for file in files}:
            stamp = _stamp(file)
            may_have_changed = stamp is not None and max(stamp[2:]) >= self._began
            self._stamps[file] = old.get(file, _UNKNOWN if may_have_changed else stamp)

    async def changes(self) -> AsyncIterator[None]:
        import watchfiles  # a scene that was made in Python does without it

        while True:
            paths = self._paths()
            # Looking again now and then covers the gap between two watches, and disks that send no events.
            events = watchfiles.awatch(
                *_folders(paths),
                watch_filter=lambda _, path, paths=paths: Path(path) in paths,  # type: ignore[misc]
                recursive=False,
                step=_QUIET_MS,
                debounce=_LONGEST_BURST_MS,
                rust_timeout=_LOOK_AGAIN_MS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )
            try:
                async with aclosing(events):
                    async for _ in events:
                        if any(_stamp(file) != stamp for file, stamp in self._stamps.items()):
                            yield
                        if self._paths() != paths:
                            break
            except FileNotFoundError:  # a folder went away just now
                await asyncio.sleep(_QUIET_MS / 1000)
            except OSError as error:
                raise FileError(f"cannot watch the scene's files: {error}") from None

    def _paths(self) -> set[Path]:
        """Return the watched paths, with both ends of each symbolic link."""
        paths = set()
        for file in self._stamps:
            with suppress(ValueError):  # a name with a null byte
                paths |= {Path(os.path.realpath(file.parent), file.name), Path(os.path.realpath(file))}
        return paths


def _folders(paths: set[Path]) -> set[Path]:
    """Return the nearest existing folder above each path."""
    return {folder for path in paths if (folder := next(filter(os.path.isdir, path.parents), None))}


def _stamp(file: Path) -> Stamp:
    with suppress(OSError, ValueError):
        status = file.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
