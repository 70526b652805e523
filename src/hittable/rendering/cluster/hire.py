"""A cluster that holds one scene: sending it tasks, and taking their results as they arrive."""

import importlib.metadata
import logging
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, Self

import dask
from distributed import KilledWorker, as_completed

from hittable.errors import HittableError, HittableWarning
from hittable.rendering.cluster.packing import Packing
from hittable.rendering.cluster.parcel import VERSIONS, Lease, Parcel, own_versions, require_version

_POLL = 0.01
_RECOUNT = 2.0
_ANY_SIZE = {"distributed.admin.large-graph-warning-threshold": "1PB"}
"""Dask's advice to scatter large arguments is not for users to act on, and what is scattered cannot be retried."""


class Hire:
    """The workers have `value` from the start of a `with` block to its end. Tasks get at it by `name`."""

    def __init__(self, client: Any, value: object) -> None:
        self._client, self.name, self.packing = client, f"hittable-{uuid.uuid4().hex}", Packing(value)
        self._arrivals = as_completed(loop=client.loop, with_results=True, raise_errors=False)
        self._tags: dict[Any, Any] = {}
        self._batches, self._threads, self._counted_at = 0, 0, -_RECOUNT
        self._complaints: dict[str, None] = {}

    def __enter__(self) -> Self:
        with self._talking():
            self._check_versions()
            self._client.register_plugin(Lease(self.name), name=self.name)
            self._lease = self._client.submit(int, key=self.name)
            self._client.register_plugin(Parcel(self.packing.contents), name=self.name)
            if not self.workers():
                logging.getLogger("hittable").info("waiting for a worker to join %s", self._client.scheduler.address)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.drop_tasks()
        self._lease.release()
        for message in self._complaints if failure is None else ():
            warnings.warn(message, HittableWarning, stacklevel=2)

    @property
    def pending(self) -> int:
        """The tasks whose results have not been taken."""
        return len(self._tags)

    @property
    def threads(self) -> int:
        """Of all the workers, who may come and go; at least 1, since tasks that wait make a cluster grow."""
        if time.monotonic() > self._counted_at + _RECOUNT:
            self._threads, self._counted_at = sum(self.workers().values()), time.monotonic()
        return max(self._threads, 1)

    def workers(self) -> dict[str, int]:
        """The number of threads at each address."""
        with self._talking():
            return dict(self._client.nthreads())

    def submit(self, task: Callable[..., Any], tags: Sequence[Any], *arguments: Sequence[Any], **options: Any) -> None:
        """A task for each tag, with an argument from each list. Those submitted first run first."""
        self._batches += 1
        with self._talking(), dask.config.set(_ANY_SIZE):
            futures = self._client.map(task, *arguments, key="hittable", pure=False, priority=-self._batches, **options)
        self._tags.update(zip(futures, tags, strict=True))
        self._arrivals.update(futures)

    def arrived(self) -> list[tuple[Any, Any]]:
        """Tags and results; after a moment's wait, perhaps none. A task that failed raises here."""
        if not self._arrivals.has_ready():
            time.sleep(_POLL)
        results = []
        with self._talking():
            for future, result in self._arrivals.next_batch(block=False):
                if isinstance(result, BaseException):
                    raise result
                if type(result) is tuple:  # an exception, as Dask gives it
                    raise result[1].with_traceback(result[2])
                results.append((self._tags.pop(future), result))
                future.release()
        return results

    def drop_tasks(self) -> None:
        self._arrivals.clear()
        while self._tags:
            self._tags.popitem()[0].release()

    def complain(self, messages: Iterable[str]) -> None:
        """Each becomes one warning at the end."""
        self._complaints.update(dict.fromkeys(messages))

    def _check_versions(self) -> None:
        for name, ours in own_versions().items():
            for worker, theirs in self._client.run(*VERSIONS[name], on_error="return").items():
                is_absent = isinstance(theirs, importlib.metadata.PackageNotFoundError)
                if is_absent or isinstance(theirs, str):  # one that does not answer is Dask's to drop
                    require_version(worker, name, None if is_absent else theirs, ours)

    @contextmanager
    def _talking(self) -> Iterator[None]:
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
