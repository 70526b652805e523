"""Printing text that may come from a user's files, and turning failures into one message and an exit status."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from hittable.errors import HittableError, HittableWarning

# Control codes, line separators, and the marks that reverse the direction of the text after them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """One line in which every control character is spelled out, so that a terminal shows it and does not obey it."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def show(line: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = getattr(stream, "encoding", None) or "utf-8"
    stream.write(plain(line).encode(encoding, "backslashreplace").decode(encoding) + "\n")


def tell(line: str) -> None:
    """Write to whatever `sys.stderr` is now: a progress bar replaces it, to keep such lines above itself."""
    show(line, sys.stderr)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def reporting(*, quiet: bool) -> Iterator[None]:
    """Print notices and warnings as single lines, and end bad input with one message and status 1."""
    logger, notices = logging.getLogger("hittable"), _Notices()
    level = logger.level
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logger.addHandler(notices)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", HittableWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            yield
    except HittableError as error:
        for line in f"error: {error}".split("\n"):
            tell(line)
        sys.exit(1)
    except MemoryError:
        tell("error: there is not enough memory for this scene at this size")
        sys.exit(1)
    except KeyboardInterrupt:
        tell("interrupted")
        sys.exit(130)
    finally:
        logger.removeHandler(notices)
        logger.setLevel(level)
