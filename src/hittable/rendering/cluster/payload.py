"""Keeping a scene on a cluster's workers. Dask gives a plugin to each worker once, also to one that joins later."""

import importlib.metadata
import sysconfig
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from distributed import SchedulerPlugin, WorkerPlugin, get_worker

from hittable.errors import HittableError
from hittable.rendering.cluster.pickling import unpacked

Made = TypeVar("Made")

_VERSIONS: dict[str, tuple[Any, ...]] = {
    "hittable": (importlib.metadata.version, "hittable"),
    "Python": (sysconfig.get_python_version,),
}
"""What must match, and a call that tells it on a worker that has no hittable. Users' classes travel as bytecode."""

_building = threading.RLock()


def check_versions(client: Any) -> None:
    """Check the workers that are there now. One that joins later is checked when it opens a payload."""
    for name, (function, *arguments) in _VERSIONS.items():
        for worker, theirs in client.run(function, *arguments, on_error="return").items():
            is_absent = isinstance(theirs, importlib.metadata.PackageNotFoundError)
            if is_absent or isinstance(theirs, str):  # one that does not answer is Dask's to drop
                _require_version(worker, name, None if is_absent else theirs, function(*arguments))


def _own_versions() -> dict[str, str]:
    return {name: function(*arguments) for name, (function, *arguments) in _VERSIONS.items()}


def _require_version(worker: str, name: str, theirs: str | None, ours: str) -> None:
    if theirs != ours:
        has = f"no {name}" if theirs is None else f"{name} {theirs}"
        raise HittableError(f"the worker at {worker} has {has}, but this is {name} {ours}; they must be the same")


class ScenePayload(WorkerPlugin):  # type: ignore[misc]
    """Holds the pickled scene, and on a worker what has been built from it."""

    def __init__(self, contents: bytes) -> None:
        self._contents, self._versions = contents, _own_versions()
        self._made: dict[Hashable, Any] = {}
        self.is_withdrawn = False

    @staticmethod
    def named(name: str) -> "ScenePayload":
        """Return the payload of that name, from within a task."""
        payload: ScenePayload = get_worker().plugins[name]
        return payload

    def teardown(self, worker: object) -> None:
        self.is_withdrawn = True

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Make a value once, for all of the worker's threads."""
        if key not in self._made:
            with _building:
                if key not in self._made:
                    self._made[key] = make()
        made: Made = self._made[key]
        return made

    def opened(self) -> tuple[Any, list[Any]]:
        """Return the value that was pickled, and what later ones may share with it."""
        return self.once("contents", self._open)

    def _open(self) -> tuple[Any, list[Any]]:
        address = get_worker().address
        for name, version in _own_versions().items():
            _require_version(address, name, version, self._versions[name])
        try:
            value, shared = unpacked(self._contents)
        except ImportError as error:
            raise HittableError(f"the worker at {address} lacks a package that the scene uses: {error}") from None
        self._contents = b""
        return value, shared


class PayloadCleanup(SchedulerPlugin):  # type: ignore[misc]
    """Withdraws a payload when the task of its name is forgotten, which Dask also does if the client is killed."""

    def __init__(self, name: str) -> None:
        self.name = name

    def start(self, scheduler: Any) -> None:
        self._scheduler = scheduler

    def transition(self, key: object, start: str, finish: str, *_: object, **__: object) -> None:
        if finish == "forgotten" and key == self.name:
            self._scheduler.loop.add_callback(self._withdraw)

    async def _withdraw(self) -> None:
        self._scheduler.remove_plugin(self.name)
        if self.name in self._scheduler.worker_plugins:
            await self._scheduler.unregister_worker_plugin(None, self.name)
