"""The connection to a cluster that holds one scene: sending it tasks, and taking their results as they arrive."""

import asyncio
import logging
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any, Self

import dask
from distributed import KilledWorker

from hittable.errors import HittableError, HittableWarning
from hittable.rendering.cluster.payload import PayloadCleanup, ScenePayload, check_versions
from hittable.rendering.cluster.pickling import PickledScene

_POLL = 0.05
_RECOUNT = 2.0
_ANY_SIZE = {"distributed.admin.large-graph-warning-threshold": "1PB"}
"""Dask's advice to scatter large arguments is not for users to act on, and what is scattered cannot be retried."""


class Connection:
    """A Dask client whose workers hold `value` throughout a `with` block. Tasks get at it by `name`."""

    def __init__(self, client: Any, value: object) -> None:
        self._client, self.name, self.pickled = client, f"hittable-{uuid.uuid4().hex}", PickledScene(value)
        self._arrivals: SimpleQueue[Future[Any]] = SimpleQueue()
        self._fetches: dict[Future[Any], tuple[Any, Any]] = {}  # each with Dask's future and the tag
        self._batches, self._threads, self._counted_at = 0, 0, -_RECOUNT
        self._warnings: dict[str, None] = {}

    def __enter__(self) -> Self:
        with self._explaining_failures():
            check_versions(self._client)
            self._client.register_plugin(PayloadCleanup(self.name), name=self.name)
            self._lease = self._client.submit(int, key=self.name)
            self._client.register_plugin(ScenePayload(self.pickled.contents), name=self.name)
            if not self.workers():
                logging.getLogger("hittable").info("waiting for a worker to join %s", self._client.scheduler.address)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.drop_tasks()
        self._lease.release()
        for message in self._warnings if failure is None else ():
            warnings.warn(message, HittableWarning, stacklevel=2)

    @property
    def pending(self) -> int:
        """The number of tasks whose results have not been taken."""
        return len(self._fetches)

    @property
    def threads(self) -> int:
        """The threads of all workers, who come and go. It is at least 1, since waiting tasks make a cluster grow."""
        if time.monotonic() > self._counted_at + _RECOUNT:
            self._threads, self._counted_at = sum(self.workers().values()), time.monotonic()
        return max(self._threads, 1)

    def workers(self) -> dict[str, int]:
        """Return the number of threads at each address."""
        with self._explaining_failures():
            return dict(self._client.nthreads())

    def submit(self, task: Callable[..., Any], tags: Sequence[Any], *arguments: Sequence[Any], **options: Any) -> None:
        """Submit a task for each tag, with an argument from each list. Those submitted first run first."""
        self._batches += 1
        with self._explaining_failures(), dask.config.set(_ANY_SIZE):
            futures = self._client.map(task, *arguments, key="hittable", pure=False, priority=-self._batches, **options)
        # Dask's `as_completed` would only log a fetch that fails, and we would wait for it for ever.
        for future, tag in zip(futures, tags, strict=True):
            fetch = asyncio.run_coroutine_threadsafe(_result_of(future), self._client.loop.asyncio_loop)
            self._fetches[fetch] = future, tag
            fetch.add_done_callback(self._arrivals.put)

    def arrived(self) -> list[tuple[Any, Any]]:
        """Return tags and results, or none after a moment's wait. A task that failed raises here."""
        results: list[tuple[Any, Any]] = []
        with self._explaining_failures(), suppress(Empty):
            while fetch := self._arrivals.get(timeout=0 if results else _POLL):
                if fetch in self._fetches:  # or else it was dropped
                    future, tag = self._fetches.pop(fetch)
                    future.release()
                    results.append((tag, fetch.result()))
        return results

    def drop_tasks(self) -> None:
        while self._fetches:
            future, _ = self._fetches.popitem()[1]
            future.release()

    def warn_later(self, messages: Iterable[str]) -> None:
        """Give each message as one warning, when the connection closes."""
        self._warnings.update(dict.fromkeys(messages))

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            if self._client.status != "running":
                is_cut_off = self._client.status == "connecting"  # again, which cancels every task
                raise CancelledError("the scheduler hung up" if is_cut_off else f"the client is {self._client.status}")
            yield
        except KilledWorker as error:
            cause = f"{error.allowed_failures + 1} workers in turn died on one task; they may lack the memory for it"
            raise HittableError(f"the cluster gave up: {cause}") from None
        except (CancelledError, OSError) as error:
            raise HittableError(f"the cluster was lost: {' '.join(str(error).split())}") from None
        except ImportError as error:
            raise HittableError(f"the scheduler and the workers all need this version of hittable: {error}") from None


async def _result_of(future: Any) -> Any:
    return await future
