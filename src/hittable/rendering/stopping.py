"""Ending a render early without losing its samples. The command line imports this, so it must not need NumPy."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, NoReturn, Self

_GRACE = 0.75
"""Seconds that the round in hand gets to finish, which leaves every pixel with the same samples."""

_ECHO = 0.5
"""Seconds within which a second Ctrl-C is the first again, passed on by a launcher."""


class Terminated(KeyboardInterrupt):
    """The exception for SIGTERM, which unwinds as Ctrl-C does."""


class Stop:
    """A request to end sampling early. This base is never asked.

    With `wants_image`, every pixel gets one sample before any gets two. It is polled every `interval` seconds.
    """

    wants_image = False
    interval = 0.1

    def begin(self) -> None:
        """Note that from now on there are samples to lose."""

    @property
    def is_asked(self) -> bool:
        """Whether to start no more rounds."""
        return False

    @property
    def is_overdue(self) -> bool:
        """Whether to drop the round in hand."""
        return False


class GracefulStop(Stop):
    """A stop that follows another, but always lets the round in hand finish."""

    def __init__(self, stop: Stop) -> None:
        self._stop, self.wants_image = stop, stop.wants_image

    @property
    def is_asked(self) -> bool:
        return self._stop.is_asked


class SignalStop(Stop):
    """Holds Ctrl-C and SIGTERM back from `begin` to the end of its `with` block, where they have their usual effect.

    A second Ctrl-C is not held back. A signal that the program handles or ignores is left to it.
    """

    def __init__(self, *, wants_image: bool) -> None:
        self.wants_image = wants_image
        self._earlier: dict[int, Any] = {}
        self._number, self._asked_at = 0, math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)
        if self._number and failure is None:
            signal.raise_signal(self._number)
            raise Terminated  # a container's first process survives a signal that it does not handle

    def begin(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            if _is_ours_to_handle(number):
                self._earlier[number] = signal.signal(number, self._note)

    @property
    def is_asked(self) -> bool:
        return self._number != 0

    @property
    def is_overdue(self) -> bool:
        return monotonic() > self._asked_at + _GRACE

    def _note(self, number: int, _: object) -> None:
        if not self._number:
            self._number, self._asked_at = number, monotonic()
        elif number == signal.SIGINT and monotonic() > self._asked_at + _ECHO:
            raise KeyboardInterrupt


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Have SIGTERM raise `Terminated`, so that drafts are removed and a cluster is told."""
    if not _is_ours_to_handle(signal.SIGTERM):
        yield
        return
    earlier = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _terminate(*_: object) -> NoReturn:
    raise Terminated


def _is_ours_to_handle(number: int) -> bool:
    usual = (signal.SIG_DFL, signal.default_int_handler, _terminate)
    return threading.current_thread() is threading.main_thread() and signal.getsignal(number) in usual
