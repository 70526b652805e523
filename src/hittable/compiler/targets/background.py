"""Running LLVM in other threads, while the caller goes on to translate the next kernel."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

_MOST_AT_ONCE = 4
"""LLVM takes about three times as long as translation, so more threads would be idle."""

_started: dict[Future[bytes], Callable[[], bytes]] = {}
"""The work is held here so that a caller frees LLVM's objects. A thread that did so would keep llvmlite's lock each
time that it waited for the GIL."""


def started(work: Callable[[], bytes]) -> Future[bytes]:
    """Start some work in a thread of its own, once there is room. Python waits for that thread before it exits."""
    wait_for_all_but(_MOST_AT_ONCE - 1)
    future = Future[bytes]()
    try:
        threading.Thread(target=_run, args=(work, future), name="hittable compiler", daemon=False).start()
    except RuntimeError:  # Python is shutting down, or may have no more threads
        _run(work, future)
    _started[future] = work
    return future


def _run(work: Callable[[], bytes], future: Future[bytes]) -> None:
    try:
        future.set_result(work())
    except BaseException as failure:
        # A traceback would put LLVM's objects in a cycle, and the collector may free a context before its module.
        future.set_exception(failure.with_traceback(None))


def wait_for_all_but(count: int) -> None:
    """Wait until at most so many pieces of work are unfinished, and let go of the others."""
    while True:
        for future in list(_started):
            if future.done():
                _started.pop(future, None)
        if len(unfinished := list(_started)) <= count:
            return
        wait(unfinished, return_when=FIRST_COMPLETED)
