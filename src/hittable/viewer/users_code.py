"""Naming the line of users' code that a stack of calls has reached."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from hittable.fields.provenance import LIBRARY_FOLDERS


def is_users(file: str, plugins: Sequence[Path]) -> bool:
    path = Path(file)
    is_library = any(map(path.is_relative_to, LIBRARY_FOLDERS)) or {"site-packages", "dist-packages"} & {*path.parts}
    return not (is_library or file.startswith("<")) or any(path == plugin.resolve() for plugin in plugins)


def users_place(calls: Iterable[tuple[str, int]], plugins: Sequence[Path]) -> str | None:
    """Return the first of some files and lines that is the user's own, as messages name it."""
    for file, line in calls:
        if is_users(file, plugins):
            path = Path(file)
            return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}, line {line}"
    return None
