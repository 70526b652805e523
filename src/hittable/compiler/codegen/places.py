"""Naming the class and the line of users' code that a message is about."""

import linecache
import os
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from types import CodeType

Trail = Sequence[tuple[CodeType, int, type | None]]
"""The code, line and class of self for each of some nested calls, innermost first."""

PACKAGE = str(Path(__file__).parents[2]) + os.sep


def located(trail: Trail, complaint: str, *, on_one_line: bool = False) -> str:
    """Put a complaint between the user's method that led here and the innermost place that is their own."""
    trail = [place for place in trail if not place[0].co_filename.startswith(PACKAGE)] or trail
    libraries = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), "<frozen")
    code, line, _ = next((place for place in trail if not place[0].co_filename.startswith(libraries)), trail[0])
    method = next((f"{cls.__name__}.{inner.co_name}" for inner, _, cls in trail if cls), code.co_qualname)
    source = linecache.getline(code.co_filename, line).strip()
    place = f'File "{code.co_filename}", line {line}, in {code.co_name}'
    if on_one_line:
        return f"{method} {complaint} ({place})"
    return f"{method} {complaint}\n  {place}" + (f"\n    {source}" if source else "")
