"""Describing Python values in a way that is the same in every process, for the keys of the cache."""

import collections
import copyreg
import enum
import functools
import hashlib
import inspect
import marshal
import operator
import sys
import types
import typing
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping
from contextvars import ContextVar
from itertools import chain
from threading import Lock, RLock
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.fields.cached_property import cached_property
from hittable.fields.provenance import is_installed, package_of

_LIBRARIES = sys.stdlib_module_names | {"numpy", "llvmlite"}
"""The packages whose classes and functions count by name, since their versions are in every key."""

_FIELD_GETTER = type(vars(collections.namedtuple("Pair", "a b"))["a"])
_BY_REPR = frozenset(
    {*map(type, (None, ..., NotImplemented)), bool, int, float, complex, str, bytes, range, np.ufunc, _FIELD_GETTER}
    | {types.GetSetDescriptorType, types.MemberDescriptorType, types.MethodDescriptorType, types.WrapperDescriptorType}
)
_PROCESS_STATE = ContextVar, type(Lock()), type(RLock()), weakref.WeakKeyDictionary, weakref.WeakValueDictionary
_BY_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset"),
    functools.cached_property: ("func",),
    cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
    type(functools.cache(len)): ("__wrapped__",),
    types.MethodType: ("__func__", "__self__"),
    types.BuiltinFunctionType: ("__name__", "__self__"),
    typing.TypeVar: ("__name__",),
    typing.ParamSpec: ("__name__",),
    typing.ForwardRef: ("__forward_arg__",),
    **dict.fromkeys(_PROCESS_STATE, ()),
}
_NOTES = frozenset(
    {"__doc__", "__module__", "__name__", "__file__", "__cached__", "__loader__", "__spec__", "__path__", "__package__"}
    | {"__annotations__", "__annotate__", "__annotate_func__", "__annotations_cache__", "__conditional_annotations__"}
    | {"__builtins__", "__warningregistry__", "__slotnames__", "__signature__", "__orig_bases__", "_abc_impl"}
    | {"__dataclass_params__", "__dataclass_fields__", "__static_attributes__", "__classdictcell__"}
    | {"_value2member_map_", "_hashable_values_"}
)
"""The names under which Python keeps its own notes on a module or a class."""

_IMMUTABLE_TYPE = 1 << 8
_MUTABLE_PARTS = operator.attrgetter("__code__", "__defaults__", "__kwdefaults__")
_MOST_SUMMARIES = 4096

_summaries: dict[int, tuple[str, set[str], Any]] = {}


class IndescribableError(Exception):
    """Raised for a value whose description could stay the same while its meaning changed, such as a user's class."""


class Description:
    """Describes values as text, and notes what the descriptions rest on.

    A class or function at the top of one of our modules is given by its name, and that module is added to `modules`,
    whose own description has the rest. `home` is the module that is being described, if it is one. Otherwise the values
    are a kernel's constants, and annotations count too, since they say how its arguments are passed.

    `unnamed` lists the classes that have no such name, such as those made at run time, in the order of their numbers.
    """

    def __init__(self, home: str | None = None) -> None:
        self.modules: set[str] = set()
        self.unnamed: list[type] = []
        self._home = home
        self._texts: dict[int, str] = {}
        self._values: list[Any] = []  # holding them keeps their ids from being reused
        self._views: list[Iterable[Any]] = []
        self._functions: list[FunctionType] = []
        self._cells: list[types.CellType] = []
        self._arrays: list[NDArray[Any]] = []

    def digest(self, text: str) -> str:
        """Return a hash of a description, and of the bytecode and arrays that it leaves out."""
        codes, arrays = tuple(function.__code__ for function in self._functions), [x.tobytes() for x in self._arrays]
        return hashlib.sha256(marshal.dumps((text, _serialised(codes), arrays), 2)).hexdigest()

    def state(self) -> tuple[list[Any], list[bytes]]:
        """Return the objects that the described values hold now, and the arrays' bytes, to notice a change quickly."""
        held = [*chain(*self._views, *map(_MUTABLE_PARTS, self._functions)), *[x.cell_contents for x in self._cells]]
        return held, [array.tobytes() for array in self._arrays]

    def of(self, value: Any) -> str:
        if type(value) in _BY_REPR:
            return repr(value)
        if (text := self._texts.get(id(value))) is None:
            self._values.append(value)
            text = self._texts[id(value)] = self._described(value)
        return text

    def of_members(self, members: Mapping[str, Any], ignored: Collection[str] = ()) -> str:
        """Describe the names and values in a module, class, function or instance."""
        self._views.append(members.values())
        items = list(members.items())  # another thread may be adding to it
        return ",".join([f"{name}={self.of(x)}" for name, x in items if name not in _NOTES and name not in ignored])

    def _all(self, values: Iterable[Any]) -> str:
        return f"({','.join(map(self.of, values))})"

    def _described(self, value: Any) -> str:
        cls = type(value)
        if cls is FunctionType:
            return self._definition(value, value.__globals__.get("__name__"))
        if cls is tuple:
            return self._all(value)
        if isinstance(value, type):
            return self._definition(value, value.__module__)
        if cls is ModuleType:
            is_ours = package_of(value.__name__) == "hittable"
            if not is_installed(value.__name__) or (is_ours and sys.modules[value.__name__] is not value):
                raise IndescribableError(value)
            if is_ours:
                self.modules.add(value.__name__)
            return f"module {value.__name__}"
        if isinstance(value, np.dtype):
            return f"dtype({self._summary(value, _layout_of)})"
        return f"{self.of(cls)}({self._contents(value)})"

    def _definition(self, value: Any, module: Any) -> str:
        """Describe a class or a function."""
        package, name = package_of(module), f"{module}.{value.__qualname__}"
        if package == "hittable":
            if isinstance(value, FunctionType) and value.__globals__ is not vars(sys.modules[module]):
                raise IndescribableError(value)
            self.modules.add(module)
            name += self._summary(value, _annotations_of) if self._home is None else ""
        elif package not in _LIBRARIES and not package.startswith("namedtuple_"):
            raise IndescribableError(value)
        if module != self._home and getattr(sys.modules.get(module), "__dict__", {}).get(value.__qualname__) is value:
            return name
        self._texts[id(value)] = name  # its members may refer to it
        if isinstance(value, type):
            if is_immutable_type(value):
                return name
            self.unnamed.append(value)
            name += f"#{len(self.unnamed)}"
            return f"{name}<{self._all((type(value), *value.__bases__))}{self.of_members(vars(value))}>"
        self._functions.append(value)
        name += f"#{len(self._functions)}"
        if value.__defaults__ or value.__kwdefaults__ or value.__closure__:
            self._cells += (cells := value.__closure__ or ())
            name += self._all((value.__defaults__, value.__kwdefaults__, *[cell.cell_contents for cell in cells]))
        return f"{name}<{self.of_members(value.__dict__)}>" if value.__dict__ else name

    def _summary(self, value: Any, parts_of: Callable[[Any], Iterable[Any]]) -> str:
        """Return a digest of parts of a value that never change. It is computed once, since many kernels share them."""
        if (known := _summaries.get(id(value))) is None:
            if len(_summaries) > _MOST_SUMMARIES:
                _summaries.clear()
            inner = Description(home="")
            known = _summaries[id(value)] = inner.digest(inner._all(parts_of(value))), inner.modules, value
        self.modules |= known[1]
        return known[0]

    def _contents(self, value: Any) -> str:
        cls = type(value)
        if (names := _BY_ATTRIBUTES.get(cls)) is not None:
            return self._all([getattr(value, name) for name in names]) + str(getattr(value, "is_staged", ""))
        if cls is dict or cls is types.MappingProxyType:
            self._views += value, value.values()
            return self._all(chain(*value.items()))
        if cls in (list, set, frozenset):
            self._views.append(value)
            return self._all(value) if cls is list else ",".join(sorted(map(self.of, value)))
        if cls is np.ndarray and not value.dtype.hasobject:
            self._arrays.append(value)
            return self._all((len(self._arrays), value.dtype, value.shape))
        if isinstance(value, enum.Enum):
            return self._all((value._name_, value._value_))
        if (origin := typing.get_origin(value)) is not None:
            return self._all((origin, *typing.get_args(value)))
        if cls is object and self._home is None:  # nothing tells it from another
            raise IndescribableError(value)
        return self._copied(value)

    def _copied(self, value: Any) -> str:
        """Describe an object by what `copy` would make it from."""
        try:
            recipe = copyreg.dispatch_table.get(type(value), lambda x: x.__reduce_ex__(4))(value)
        except Exception:
            raise IndescribableError(value) from None
        if hasattr(value, "__dict__"):
            self._views.append(vars(value).values())
        return recipe if isinstance(recipe, str) else self._all((*recipe[1:3], *(x and list(x) for x in recipe[3:5])))


def is_immutable_type(cls: type) -> bool:
    """Whether a class's members cannot be assigned, as with `tuple`."""
    return bool(cls.__flags__ & _IMMUTABLE_TYPE)


def _annotations_of(definition: Any) -> Iterable[Any]:
    return [inspect.get_annotations(each) for each in getattr(definition, "__mro__", [definition])]


def _layout_of(dtype: np.dtype[Any]) -> Iterable[Any]:
    """List all that makes up a NumPy type. Comparing two leaves out their metadata, which says what a pointer is to."""
    return dtype.str, dtype.alignment, dtype.subdtype, *(dtype.fields or {}).items(), *(dtype.metadata or {}).items()


def _serialised(constant: Any) -> Any:
    """Return a constant of some bytecode as bytes. Later versions of `marshal` also record which objects are shared."""
    try:
        return marshal.dumps(constant, 2)
    except ValueError:  # since Python 3.14, a constant may be a slice
        if isinstance(constant, CodeType):
            return _serialised(constant.replace(co_consts=())), _serialised(constant.co_consts)
        return [_serialised(part) for part in constant] if isinstance(constant, tuple) else repr(constant)
