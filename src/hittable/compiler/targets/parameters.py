"""Named, typed parameters for kernels, whose machine code takes only two pointers.

A parameter's annotation says how its argument reaches the compiled function:

    int, float, Vec3, Matrix    a number in the argument record, so a new value needs no compile
    Annotated[Array, element]   the address of an array, which the function sees as a `Pointer`
    Annotated[Row, layout]      likewise, but the function sees the array's first structure
    Offset                      a byte offset, which the function sees as a `Pointer` into its wave's memory
    a `Struct` or a `Call`      each of its own fields or arguments, by these same rules
    a tuple of `Struct`s        each of those
    HostOnly[T]                 nothing: the function sees None
    Const[T], and all else      a constant that is compiled in
"""

import functools
import itertools
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import (
    Annotated,
    Any,
    Concatenate,
    NamedTuple,
    ParamSpec,
    TypeAlias,
    TypeVar,
    dataclass_transform,
    get_args,
    get_type_hints,
)

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.dtypes import DType
from hittable.compiler.codegen.structures import Symbolic, staged
from hittable.compiler.intrinsics.memory import MATRIX, VECTOR, Layout, Pointer, Row, layout, pointer_to
from hittable.kernel import Vec3

P = ParamSpec("P")
T = TypeVar("T")
Result = TypeVar("Result")
Array: TypeAlias = Any
"""A NumPy array from `allocate`, an address on the device, or None."""

Matrix: TypeAlias = Annotated[Any, "matrix"]
Offset: TypeAlias = Annotated[Any, "offset"]
Const: TypeAlias = Annotated[T, "constant"]
HostOnly: TypeAlias = Annotated[T, "host only"]

_NUMBERS = {int: np.dtype("i4"), float: np.dtype("f4"), Vec3: VECTOR, Matrix: MATRIX, Offset: np.dtype("i4")}
_hints: Callable[[Any], dict[str, Any]] = functools.lru_cache(1024)(
    functools.partial(get_type_hints, include_extras=True)
)


@dataclass_transform(frozen_default=True)
class Struct(Symbolic):
    """The base of frozen dataclasses that group arguments. Their methods are staged."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)


class Call(NamedTuple):
    """A function and its arguments by name. Compiled code sees a `functools.partial` of them."""

    function: Callable[..., Any]
    arguments: Mapping[str, Any]


def deferred(
    function: Callable[Concatenate[T, P], Result], /, *args: P.args, **kwargs: P.kwargs
) -> Callable[[T], Result]:
    """Bind all of a function's arguments but the first, to pass it to a kernel that supplies that one."""
    return Call(function, dict(zip(function.__code__.co_varnames[1:], args, strict=False), **kwargs))  # type: ignore[return-value]


@dataclass(frozen=True)
class Signature:
    """The part of a call that is compiled in. A parameter that has no constant here is read from the record."""

    function: Callable[..., Any]
    names: tuple[str, ...]
    constants: tuple[tuple[str, Hashable], ...]
    record: Layout | None = field(default=None, compare=False)
    """The layout of the whole argument record, in the outermost signature. It follows from the rest."""


@dataclass(frozen=True)
class _Several:
    signatures: tuple[Signature, ...]


def _field_for(hint: Any) -> Layout | None:
    _, *notes = get_args(hint) or [hint]
    return pointer_to(notes[0]) if notes and isinstance(notes[0], DType | np.dtype) else _NUMBERS.get(hint)


@functools.lru_cache(1024)
def _parameters_of(function: Callable[..., Any]) -> dict[str, tuple[Layout | None, bool]]:
    """Return each parameter's field in the record, if it has one, and whether it is for the host only."""
    return {name: (_field_for(hint), "host only" in get_args(hint)) for name, hint in _hints(function).items()}


def marshalled(call: Call, locate: Callable[[NDArray[Any] | None], int]) -> tuple[Signature, NDArray[Any]]:
    """Split a call into its signature and its argument record. `locate` gives an array's address on the device."""
    values, kinds = list[Any](), dict[str, Layout]()

    def split(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Signature:
        parameters, constants = _parameters_of(function), dict[str, Hashable]()
        for name, value in arguments.items():
            kind, is_host_only = parameters[name]
            if isinstance(value, (Struct, Call)):
                constants[name] = split(*value) if isinstance(value, Call) else split(type(value), vars(value))
            elif isinstance(value, tuple) and value and isinstance(value[0], Struct):
                constants[name] = _Several(tuple(split(type(each), vars(each)) for each in value))
            elif kind is None:
                constants[name] = None if is_host_only else value
            else:
                kinds[f"f{len(values)}"] = kind
                values.append(locate(value) if kind.metadata and isinstance(value, np.ndarray | None) else value)
        return Signature(function, tuple(arguments), tuple(constants.items()))

    signature = replace(split(*call), record=layout(**kinds))
    return signature, np.array([tuple(values)], signature.record)


def run_call(record: Pointer, memory: Pointer, signature: Signature) -> Any:
    """Be the kernel that unpacks an argument record and makes the call."""
    return _unpacked(signature, record, memory)()


@staged
def _unpacked(signature: Signature, record: Pointer, memory: Pointer) -> Any:
    assert signature.record is not None
    fields, numbers = record.cast(signature.record)[0], itertools.count()

    def argument(hint: Any) -> Any:
        value = getattr(fields, f"f{next(numbers)}")
        return memory + value if hint is Offset else _as_annotated(value, hint)

    def built(part: Any) -> Any:
        if isinstance(part, _Several):
            return tuple(map(built, part.signatures))
        if not isinstance(part, Signature):
            return part
        constants, hints = dict(part.constants), _hints(part.function)
        values = {name: built(constants[name]) if name in constants else argument(hints[name]) for name in part.names}
        return (
            part.function(**values) if isinstance(part.function, type) else functools.partial(part.function, **values)
        )

    return built(signature)


def _as_annotated(value: Any, hint: Any) -> Any:
    """Give a pointer the element type of an `Annotated[Array, element]` or `Annotated[Row, layout]`."""
    kind = _field_for(hint)
    if kind is None or not kind.metadata:
        return value
    pointer = value.cast(kind.metadata["element"])
    return pointer[0] if get_args(hint)[0] is Row else pointer


def as_parameters(function: Callable[..., Any], pointers: list[Pointer]) -> list[Any]:
    """Cast a kernel's two pointers as the annotations of its function's first two parameters ask."""
    hints, names = _hints(function), function.__code__.co_varnames
    return [_as_annotated(pointer, hints.get(name)) for pointer, name in zip(pointers, names, strict=False)]
