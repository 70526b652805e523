"""What a render shows while it works."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def is_shown(progress: bool | None) -> bool:
    return bool(sys.stderr and sys.stderr.isatty()) if progress is None else progress


@contextmanager
def compile_notices(shown: bool) -> Iterator[None]:
    """Print "compiling Sphere", unless the program has arranged its own logging of that."""
    logger = logging.getLogger("hittable")
    if not shown or logger.isEnabledFor(logging.INFO):
        yield
        return
    handler, level = logging.StreamHandler(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def progress_bar(total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes the number of samples done."""
    if not shown:
        yield lambda _: None
        return
    from rich import console, progress  # slow to import

    columns = "rendering", progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn(), "left"
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda done: bar.update(task, completed=done)
