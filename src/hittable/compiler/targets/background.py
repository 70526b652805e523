"""Running LLVM in other threads, while the caller goes on to translate the next kernel. Callers take turns."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from threading import Thread

_MOST_AT_ONCE = 4
"""LLVM takes about three times as long as translation, so more threads would be idle."""

_started: dict[Future[bytes], tuple[Thread, Callable[[], bytes]]] = {}
"""It holds the work so that a caller frees LLVM's objects. The thread would hold llvmlite's lock awaiting the GIL."""


def started(work: Callable[[], bytes]) -> Future[bytes]:
    """Start some work in a thread of its own, once there is room. Python waits for that thread before it exits."""
    wait_for_all_but(_MOST_AT_ONCE - 1)
    future = Future[bytes]()
    thread = Thread(target=_run, args=(work, future), name="hittable compiler", daemon=False)
    try:
        thread.start()
        _started[future] = thread, work
    except RuntimeError:  # Python is shutting down, or may have no more threads
        future.set_result(work())
    return future


def _run(work: Callable[[], bytes], future: Future[bytes]) -> None:
    try:
        future.set_result(work())
    except BaseException as failure:
        # A traceback would put LLVM's objects in a cycle, and the collector may free a context before its module.
        future.set_exception(failure.with_traceback(None))


def wait_for_all_but(count: int) -> None:
    """Wait until at most so many pieces of work are unfinished."""
    release_finished()
    while len(_started) > count:
        wait(_started, return_when=FIRST_COMPLETED)
        release_finished()


def release_finished() -> None:
    for future in [future for future in _started if future.done()]:
        _started[future][0].join()
        del _started[future]
