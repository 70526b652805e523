"""Forms: the layouts of objects' fields as rows of numbers. Objects of one form share their compiled code."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from hittable.compiler.codegen.dtypes import ADDRESS, BOOL, F32, I32, I64, DType
from hittable.compiler.codegen.structures import Record, leaves, staged
from hittable.compiler.codegen.values import Value, convert
from hittable.compiler.intrinsics.memory import Pointer, from_words, to_words
from hittable.compiler.intrinsics.tables import TableView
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


class Textured(NamedTuple):
    """A field that holds a texture. `plain` is the layout of the value that the texture gives."""

    texture: Form
    plain: Part


class Form(NamedTuple):
    cls: type
    members: tuple[tuple[str, Part], ...]

    @property
    def title(self) -> str:
        return self.cls.__name__

    def part(self, name: str) -> Part:
        return dict(self.members)[name]

    def untextured(self) -> Form:
        return Form(self.cls, tuple((name, p.plain if isinstance(p, Textured) else p) for name, p in self.members))


Part: TypeAlias = DType | Fixed | TuplePart | TablePart | Textured
TRIPLE = TuplePart(Vec3, (F32, F32, F32))


@staged
def dtypes_of(part: Part | Form) -> list[DType]:
    if isinstance(part, Form):
        return [dtype for _, member in part.members for dtype in dtypes_of(member)]
    if isinstance(part, TuplePart):
        return [dtype for member in part.parts for dtype in dtypes_of(member)]
    if isinstance(part, TablePart):
        return [ADDRESS] + [I32] * part.ndim
    if isinstance(part, Textured):
        return dtypes_of(part.texture)
    return [] if isinstance(part, Fixed) else [part]


@staged
@functools.cache
def word_count(form: Form) -> int:
    return sum(2 if dtype.bits == 64 else 1 for dtype in dtypes_of(form))


def assemble(part: Part | Form, numbers: Iterator[Value], texture: Callable[[Record, Part], Any] | None = None) -> Any:
    """Build the symbolic object from its numbers. `texture` evaluates a texture for a field."""
    if isinstance(part, Form):
        return Record(part.cls, {name: assemble(member, numbers, texture) for name, member in part.members})
    if isinstance(part, TuplePart):
        return tuple.__new__(part.cls, [assemble(member, numbers) for member in part.parts])
    if isinstance(part, TablePart):
        data, shape = Pointer(next(numbers), part.element), tuple(next(numbers) for _ in range(part.ndim))
        return TableView(data, (*shape[:-1], part.channels or shape[-1]))
    if isinstance(part, Textured):
        assert texture
        return texture(assemble(part.texture, numbers, texture), part.plain)
    return part.value if isinstance(part, Fixed) else next(numbers)


@staged
def from_float64(form: Form, load: Callable[[int], Value]) -> Any:
    """Build the symbolic object whose number k, as `Batch.numbers` has them, is `load(k)`."""
    dtypes = enumerate(dtypes_of(form))
    return assemble(form, (load(k) if dtype is F32 else convert(convert(load(k), I64), dtype) for k, dtype in dtypes))


@staged
def unpack(form: Form, words: list[Value], texture: Callable[[Record, Part], Any] | None = None) -> Any:
    """Build the symbolic object that a row of float32 `words` holds."""
    source = iter(words)

    def number(dtype: DType) -> Value:
        if dtype is BOOL:
            return convert(from_words([next(source)], I32), BOOL)
        return from_words([next(source) for _ in range(dtype.bits // 32)], dtype)

    return assemble(form, map(number, dtypes_of(form)), texture)


@staged
def pack(form: Form, record: Record) -> list[Value]:
    """Convert an object with no textures in it to a row of words."""
    words = []
    for name, part in form.members:
        for dtype, number in zip(dtypes_of(part), leaves(record.values[name]), strict=False):
            words += to_words(convert(number, I32 if dtype is BOOL else dtype))
    return words
