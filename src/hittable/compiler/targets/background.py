"""Running LLVM in other threads, while the caller goes on to translate the next kernel."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

_MOST_AT_ONCE = 4
"""LLVM takes two or three times as long as translation, so more threads would be idle."""

_unfinished: set[Future[bytes]] = set()


def started(work: Callable[[], bytes]) -> Future[bytes]:
    """Start some work in a thread of its own, once there is room. Python waits for that thread before it exits."""
    wait_for_all_but(_MOST_AT_ONCE - 1)
    future = Future[bytes]()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as failure:
            future.set_exception(failure)

    thread = threading.Thread(target=run, name="hittable compiler", daemon=False)
    try:
        thread.start()
    except RuntimeError:  # Python is shutting down, or may have no more threads
        run()
    _unfinished.add(future)
    future.add_done_callback(_unfinished.discard)
    return future


def wait_for_all_but(count: int) -> None:
    while len(unfinished := [future for future in _unfinished.copy() if not future.done()]) > count:
        wait(unfinished, return_when=FIRST_COMPLETED)
