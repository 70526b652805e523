"""Pickling scenes for workers, which have none of the user's files. These are sent, and never stored."""

import functools
import io
import marshal
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from hittable.errors import InvalidValueError
from hittable.fields.plugin import Plugin
from hittable.fields.possible_reads import possible_reads
from hittable.fields.provenance import is_built_in, is_installed
from hittable.fields.staleness import forget_stale
from hittable.fields.table import Table
from hittable.geometry.mesh.mesh import Mesh


class PickledScene:
    """A pickled value, in `contents`. Later values only refer to its immutable parts, and do not repeat them."""

    def __init__(self, value: object) -> None:
        self._shared: list[Any] = []
        self._numbers: dict[int, int] = {}
        self.contents = _pickled((value, self._shared), self._note)
        self.reads = possible_reads(each for each in self._shared if isinstance(each, type))
        """What the user's classes may read. If that changes, the workers' copies are out of date."""

    def referring(self, value: object) -> bytes:
        return _pickled(value, lambda each: self._numbers.get(id(each)))

    def _note(self, each: object) -> None:
        is_class = isinstance(each, type) and issubclass(each, Plugin) and not is_built_in(each)
        if (is_class or isinstance(each, Plugin | Mesh | Table)) and id(each) not in self._numbers:
            self._numbers[id(each)] = len(self._shared)
            self._shared.append(each)


def unpacked(contents: bytes, shared: Sequence[Any] = ()) -> Any:
    """Unpickle `PickledScene.contents`, or what `referring` made, given the `shared` objects of those contents."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return shared[number]

    return Unpickler(io.BytesIO(contents)).load()


def _pickled(value: object, number_of: Any) -> bytes:
    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, each: object) -> Any:
            return number_of(each)

        def reducer_override(self, each: object) -> Any:
            if isinstance(each, functools.cached_property):  # which holds a lock before Python 3.12
                return functools.cached_property, (each.func,), {"attrname": each.attrname}
            if isinstance(each, CodeType):  # cloudpickle would drop its file's name, which messages give
                return marshal.loads, (marshal.dumps(each),)
            return super().reducer_override(each)

    forget_stale()  # derived values are sent too
    file = io.BytesIO()
    try:
        with _by_value():
            Pickler(file).dump(value)
    except (pickle.PicklingError, TypeError, RecursionError) as error:
        cause = (
            "it is nested too deeply"
            if "recursion" in str(error)
            else f"one of its classes uses what cannot be: {error}"
        )
        raise InvalidValueError(f"the scene cannot be sent to the workers: {cause}") from None
    return file.getvalue()


@contextmanager
def _by_value() -> Iterator[None]:
    """Have cloudpickle send the code of all the user's files. By itself it sends only that of `__main__`."""
    already = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if isinstance(module, ModuleType) and name not in already and not is_installed(name):
                facts = vars(module)
                if facts.get("__name__") == name and str(facts.get("__file__")).endswith(".py"):
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
