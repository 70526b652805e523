"""Printing text that may come from a user's files, and turning failures into one message and an exit status."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from hittable.errors import CompileError, HittableError, HittableWarning
from hittable.rendering.progress import Notices
from hittable.rendering.stopping import Terminated, unwinding_on_sigterm

# Control codes, line separators, and the marks that reverse the direction of the text after them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def show(line: str, stream: TextIO | None = None) -> None:
    """Print with every control character and line break escaped, so that a terminal shows it and does not obey it."""
    stream = stream or sys.stdout
    line = _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), line)
    encoding = getattr(stream, "encoding", None) or "utf-8"
    stream.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")


def tell(line: str) -> None:
    """Write to whatever `sys.stderr` is now: a progress bar replaces it, to keep such lines above itself."""
    show(line, sys.stderr)


def tell_error(error: HittableError | MemoryError, file: Path | None = None) -> None:
    """Print an error, naming `file` unless the message names it already."""
    message = "there is not enough memory for this scene at this size" if isinstance(error, MemoryError) else str(error)
    if file is not None and str(file) not in message:
        message = f"{file}: {message}"
    # Only the compiler's messages have several lines; in any other, a line break came from a file or its name.
    for line in f"error: {message}".split("\n") if isinstance(error, CompileError) else [f"error: {message}"]:
        tell(line)


@contextmanager
def printing_warnings() -> Iterator[list[str]]:
    """Print each warning in the block once, even if an earlier block gave it. Yields the HittableWarnings' texts."""
    seen: list[str] = []
    with warnings.catch_warnings():
        warnings.simplefilter("always", HittableWarning)

        def show_once(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
            if str(message) not in seen:
                tell(f"warning: {message}")
                if issubclass(category, HittableWarning):
                    seen.append(str(message))

        warnings.showwarning = show_once
        yield seen


@contextmanager
def reporting(*, quiet: bool) -> Iterator[None]:
    """Print notices and warnings as single lines, and end bad input with one message and status 1."""
    logger, notices = logging.getLogger("hittable"), Notices(tell)
    level = logger.level
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logger.addHandler(notices)
    try:
        with unwinding_on_sigterm(), printing_warnings():
            yield
    except (HittableError, MemoryError) as error:
        tell_error(error)
        sys.exit(1)
    except Terminated:
        tell("terminated")
        sys.exit(143)
    except KeyboardInterrupt:
        tell("interrupted")
        sys.exit(130)
    finally:
        logger.removeHandler(notices)
        logger.setLevel(level)
