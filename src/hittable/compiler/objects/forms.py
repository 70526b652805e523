"""Forms: the layouts of objects' fields as rows of numbers. Objects of one form share their compiled code."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from hittable.compiler.codegen.dtypes import ADDRESS, BOOL, F32, I32, I64, DType
from hittable.compiler.codegen.structures import Record, SmallArray, Symbolic, Unusable, leaves, nested_tuples, staged
from hittable.compiler.codegen.values import Value, convert
from hittable.compiler.frontend.attributes import attribute
from hittable.compiler.frontend.interpreter import call, read
from hittable.compiler.intrinsics.memory import Pointer, from_words, to_words
from hittable.compiler.intrinsics.tables import TableView
from hittable.compiler.objects.methods import invoke
from hittable.fields.attributes import MOST_INLINE
from hittable.fields.color import field_value
from hittable.fields.kinds import Varying
from hittable.kernel import Vec3


class Fixed(NamedTuple):
    """A field that is a compile-time constant, and takes no room in the row."""

    value: Any


class TuplePart(NamedTuple):
    cls: type
    parts: tuple[Part, ...]


class TablePart(NamedTuple):
    """A table field, stored as an address and then a length for each axis.

    If it is shaped like an image, its number of `channels` is compiled in, so that a pixel's are read together.
    """

    element: DType
    ndim: int
    channels: int | None = None


class ArrayPart(NamedTuple):
    """An array, or a long list, that no annotation describes. Its shape is compiled in, and it is indexed as in Python.

    A small one is stored in the row, and any other as an address. `rule` is a `TableView`'s.
    """

    element: DType
    shape: tuple[int, ...]
    rule: str

    @property
    def is_inline(self) -> bool:
        return math.prod(self.shape) <= MOST_INLINE


class Textured(NamedTuple):
    """A field that holds a texture. `plain` is the layout of the value that the texture gives."""

    texture: Form
    plain: Part


class Form(NamedTuple):
    """The layout of a plugin, of an object of a user's ordinary class, or of a dict."""

    cls: type
    members: tuple[tuple[str, Part], ...]

    @property
    def title(self) -> str:
        return self.cls.__name__

    def part(self, name: str) -> Part:
        return dict(self.members)[name]

    def first_word_of(self, name: str) -> int:
        """Return where a field begins in a row of words."""
        return word_count(Form(self.cls, self.members[: list(dict(self.members)).index(name)]))

    @staged
    def untextured(self) -> Form:
        """Return the form that it has at a hit, where the textures in it and in its materials have become values."""
        return Form(self.cls, tuple((name, _untextured(part)) for name, part in self.members))

    def inner_forms(self) -> Iterator[Form]:
        """Yield the forms of the textures and other objects in its fields, at any depth."""
        parts = [part for _, part in self.members]
        for part in parts:  # which grows
            if isinstance(part := part.texture if isinstance(part, Textured) else part, Form):
                yield part
                parts += [member for _, member in part.members]
            elif isinstance(part, TuplePart):
                parts += part.parts


def _untextured(part: Part) -> Part:
    if isinstance(part, TuplePart):
        return TuplePart(part.cls, tuple(map(_untextured, part.parts)))
    if isinstance(part, Form) and not issubclass(part.cls, Varying):
        return part.untextured()
    return part.plain if isinstance(part, Textured) else part


@dataclass(frozen=True, eq=False)
class HeldTexture(Symbolic):
    """A texture that another object calls. The textures in its own fields are evaluated at the hit that it is given."""

    _form: Callable[[], Form]  # behind a function, since the numbers in a form are not values
    _numbers: tuple[Any, ...]

    def python_class(self) -> type:
        return self._form().cls

    def value_at(self, hit: Any) -> Any:
        return call(
            read(_record(self._form(), iter(self._numbers), functools.partial(_value_at, hit)), "value_at"), hit
        )

    def __getattr__(self, name: str) -> Any:
        unknown = Unusable("a texture, whose value is known only within value_at")
        return attribute(_record(self._form(), iter(self._numbers), lambda *_: unknown), name)


def _value_at(hit: Any, texture: Record, part: Part) -> Any:
    return call(field_value, invoke(texture, "value_at", Vec3(0.0, 0.0, 0.0), hit), part is F32)


Part: TypeAlias = DType | Fixed | TuplePart | TablePart | ArrayPart | Textured | Form
TRIPLE = TuplePart(Vec3, (F32, F32, F32))


@staged
def dtypes_of(part: Part) -> list[DType]:
    if isinstance(part, Form):
        return [dtype for _, member in part.members for dtype in dtypes_of(member)]
    if isinstance(part, TuplePart):
        return [dtype for member in part.parts for dtype in dtypes_of(member)]
    if isinstance(part, TablePart):
        return [ADDRESS] + [I32] * part.ndim
    if isinstance(part, ArrayPart):
        return [part.element] * math.prod(part.shape) if part.is_inline else [ADDRESS]
    if isinstance(part, Textured):
        return dtypes_of(part.texture)
    return [] if isinstance(part, Fixed) else [part]


@staged
@functools.cache
def word_count(form: Form) -> int:
    return sum(2 if dtype.bits == 64 else 1 for dtype in dtypes_of(form))


def assemble(part: Part, numbers: Iterator[Value], texture: Callable[[Record, Part], Any] | None = None) -> Any:
    """Build the symbolic object from its numbers. `texture` evaluates a texture for a field."""
    if isinstance(part, Form):
        if not issubclass(part.cls, Varying):
            return _record(part, numbers, texture)
        return HeldTexture(_constant(part), tuple(next(numbers) for _ in dtypes_of(part)))
    if isinstance(part, ArrayPart):
        if not part.is_inline:
            return TableView(Pointer(next(numbers), part.element), part.shape, part.rule)
        items = np.fromiter((next(numbers) for _ in dtypes_of(part)), object).reshape(part.shape)
        return SmallArray(nested_tuples(items.tolist()))
    if isinstance(part, TuplePart):
        return tuple.__new__(part.cls, [assemble(member, numbers, texture) for member in part.parts])
    if isinstance(part, TablePart):
        data, shape = Pointer(next(numbers), part.element), tuple(next(numbers) for _ in range(part.ndim))
        return TableView(data, (*shape[:-1], part.channels or shape[-1]))
    if isinstance(part, Textured):
        assert texture
        return texture(_record(part.texture, numbers, texture), part.plain)
    return part.value if isinstance(part, Fixed) else next(numbers)


@functools.cache  # so that two paths agree on it
def _constant(form: Form) -> Callable[[], Form]:
    return lambda: form


def _record(form: Form, numbers: Iterator[Value], texture: Callable[[Record, Part], Any] | None) -> Any:
    values = {name: assemble(member, numbers, texture) for name, member in form.members}
    return values if form.cls is dict else Record(form.cls, values)


@staged
def from_float64(form: Form, load: Callable[[int], Value]) -> Any:
    """Build the symbolic object whose number k, as `Batch.numbers` has them, is `load(k)`."""
    dtypes = enumerate(dtypes_of(form))
    numbers = (load(k) if dtype is F32 else convert(convert(load(k), I64), dtype) for k, dtype in dtypes)
    return _record(form, numbers, None)


@staged
def unpack(form: Form, words: list[Value], texture: Callable[[Record, Part], Any] | None = None) -> Any:
    """Build the symbolic object that a row of float32 `words` holds."""
    source = iter(words)

    def number(dtype: DType) -> Value:
        if dtype is BOOL:
            return convert(from_words([next(source)], I32), BOOL)
        return from_words([next(source) for _ in range(dtype.bits // 32)], dtype)

    return _record(form, map(number, dtypes_of(form)), texture)


@staged
def pack(form: Form, record: Record) -> list[Value]:
    """Convert an object with no textures in it to a row of words."""
    numbers = (number for name, part in form.members for number in _numbers_of(part, record.values[name]))
    pairs = zip(dtypes_of(form), numbers, strict=True)
    return [word for dtype, number in pairs for word in to_words(convert(number, I32 if dtype is BOOL else dtype))]


def _numbers_of(part: Part, value: Any) -> list[Any]:
    if isinstance(part, Form) and not isinstance(value, HeldTexture):
        values = value if isinstance(value, dict) else value.values
        return [number for name, member in part.members for number in _numbers_of(member, values[name])]
    if isinstance(part, TuplePart):
        return [number for pair in zip(part.parts, value, strict=True) for number in _numbers_of(*pair)]
    return leaves(value)[: len(dtypes_of(part))]
