"""Sharing work between threads. Kernels run without the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from hittable.fields.convert import whole_number

MOST_THREADS = 4096

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(threads: object) -> int:
    """Return the caller's number, checked, or for None one for each core that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, MOST_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int, cancel: Callable[[], None] | None = None
) -> list[Result]:
    """Do the work for each task. Given `cancel`, this thread only waits, and calls that after Ctrl-C or a failure."""
    tasks = list(tasks)
    if cancel is None and (threads == 1 or len(tasks) < 2):
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        try:
            return [_result(future) for future in [pool.submit(work, task) for task in tasks]]
        except BaseException:
            if cancel:
                cancel()
            pool.shutdown(wait=False, cancel_futures=True)
            raise


def _result(future: Future[Result]) -> Result:
    while not wait([future], timeout=0.05).done:
        pass  # a wait without a timeout would sleep through a signal that came just before it
    return future.result()
