"""What a render shows while it works, on a terminal or in a notebook."""

import html
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_PATIENCE = 0.25
"""Seconds before a notebook shows a bar, and between its updates. A loop of quick renders leaves no trail."""


def is_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return getattr(shell, "kernel", None) is not None


class Progress:
    """A progress display. This base shows nothing."""

    def notice(self, text: str) -> None: ...

    def report(self, share: float) -> None: ...

    def close(self) -> None: ...


class _Terminal(Progress):
    def __init__(self) -> None:
        self._bar: Any = None

    def notice(self, text: str) -> None:
        print(text, file=sys.stderr)

    def report(self, share: float) -> None:
        if self._bar is None:
            from rich import console, progress  # slow to import

            columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
            self._bar = progress.Progress(
                "rendering",
                *columns,
                "left",
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task("", total=1.0)
            self._bar.start()
        self._bar.update(self._task, completed=share)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


class _Notebook(Progress):
    """A progress bar in plain HTML, which needs no widgets."""

    def __init__(self) -> None:
        self._handle: Any = None
        self._shown_at = self._began = time.perf_counter()

    def notice(self, text: str) -> None:
        self._show(html.escape(text), text)

    def report(self, share: float) -> None:
        now = time.perf_counter()
        if not share:
            self._began = now
        elif now - self._shown_at >= _PATIENCE:
            text = f"{share:.0%}, {(now - self._began) * (1 / share - 1):.0f} s left"
            self._show(f'rendering <progress value="{share:.3f}"></progress> {text}', f"rendering {text}")

    def close(self) -> None:
        if self._handle is not None:
            self._show("", "")

    def _show(self, markup: str, text: str) -> None:
        bundle, self._shown_at = {"text/html": markup, "text/plain": text}, time.perf_counter()
        if self._handle is None:
            self._handle = sys.modules["IPython"].display.display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)


class Notices(logging.Handler):
    """Hands the text of each record, such as "compiling Sphere", to `show`. A class's many kernels make one notice."""

    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__()
        self._show, self._compiling = show, set[str]()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._compiling:
            self._show(text)
        if text.startswith("compiling "):
            self._compiling.add(text)


@contextmanager
def showing(wanted: bool | None) -> Iterator[Progress]:
    """Yield a display. It also shows "compiling Sphere", unless the program logs that itself."""
    if wanted is False or not (wanted or is_notebook() or (sys.stderr and sys.stderr.isatty())):
        yield Progress()
        return
    progress, logger = _Notebook() if is_notebook() else _Terminal(), logging.getLogger("hittable")
    with ExitStack() as stack:
        stack.callback(progress.close)
        if not logger.isEnabledFor(logging.INFO):
            handler = Notices(progress.notice)
            stack.callback(logger.setLevel, logger.level)
            stack.callback(logger.removeHandler, handler)
            logger.addHandler(handler)
            logger.setLevel(logging.INFO)
        yield progress
