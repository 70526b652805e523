"""The warnings and error context that the readers of model files share."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hittable.errors import HittableWarning, InvalidValueError

_PLACES_SHOWN = 4
_PACKAGE = str(Path(__file__).parents[1]) + os.sep


class ImportLog:
    """A record of what a reader skipped or approximated. Each kind gives one warning, however often it occurs."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = {}

    def add(self, what: str, place: str = "") -> None:
        self._places.setdefault(what, {})[place] = None

    def drop_repeats(self, known: set[str]) -> None:
        """Forget the kinds that are `known` from earlier logs of the same file, and add the others to those."""
        self._places = {what: places for what, places in self._places.items() if what not in known}
        known.update(self._places)

    def messages(self) -> Iterator[str]:
        for what, places in self._places.items():
            named = [place for place in places if place]
            more = f" and {len(named) - _PLACES_SHOWN:,} more" if len(named) > _PLACES_SHOWN else ""
            yield f"{what}: {', '.join(named[:_PLACES_SHOWN])}{more}" if named else what


@contextmanager
def reading_model(path: Path) -> Iterator[ImportLog]:
    """Name the file in any invalid value found within the block. If it succeeds, warn of what was logged."""
    log = ImportLog()
    try:
        with np.errstate(all="ignore"):  # what overflows is refused as not finite
            yield log
    except InvalidValueError as error:
        raise InvalidValueError(f"{path}: {error}") from None
    for message in log.messages():
        warnings.warn(f"{path}: {message}", HittableWarning, stacklevel=_caller_level())


def _caller_level() -> int:
    """Return the `stacklevel` of the code that called into this package."""
    level, frame = 3, sys._getframe(3)  # past this function, `reading_model` and contextlib
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    return level
