"""Values and suggestions, put into words for messages and reprs."""

import difflib
import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np


def near_miss(word: Any, candidates: Iterable[Any]) -> str:
    """A suggestion to append to a message when `word` looks like a typo, else nothing."""
    spellings = {str(candidate).lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(str(word).lower(), spellings, n=1)
    return f"; did you mean {spellings[matches[0]]!r}?" if matches else ""


def brief(value: Any) -> str:
    """A short, one-line form of a value. An array shows only its shape."""
    if isinstance(value, np.ndarray) and value.ndim > 0:
        return f"<{' x '.join(map(str, value.shape))} array>"
    if isinstance(value, float | np.floating):
        return f"{value + 0.0:.9g}"
    if isinstance(value, tuple) and 1 < len(value) <= 4:
        return f"({', '.join(map(brief, value))})"
    if isinstance(value, list | tuple | dict | set):
        return reprlib.repr(value)
    return repr(value).partition("\n")[0]


def call(name: str, arguments: Iterable[tuple[str, Any]]) -> str:
    """Formats `name(key=value, ...)`, leaving out the values that are None."""
    return f"{name}({', '.join(f'{key}={brief(value)}' for key, value in arguments if value is not None)})"
