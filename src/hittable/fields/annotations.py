"""Reads a class's annotations into fields."""

import dataclasses
import inspect
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from types import MemberDescriptorType, NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Union, get_args, get_origin

from hittable.errors import InvalidValueError
from hittable.fields import kinds
from hittable.fields.convert import convert
from hittable.fields.field import Field
from hittable.fields.kinds import UNDECLARED, Flag, Kind, Limits, ReadBy
from hittable.fields.table import Table
from hittable.kernel import Vec3

RESERVED_NAMES = ("id", "ref", "field")
"""Scene files have attributes of these names on any element."""

_PLAIN_KINDS = (
    (float, Kind.FLOAT),
    (int, Kind.INT),
    (bool, Kind.BOOL),
    (tuple[float, float], Kind.PAIR),
    (Vec3, Kind.VECTOR),
    (Table, Kind.TABLE),
)
_CLASS_VARIABLE = re.compile(r"\s*(\w+\.)*ClassVar\b")
# A module with postponed annotations may import these for its type checker alone.
_KNOWN_NAMES = {**vars(kinds), "Literal": Literal, "Table": Table}


def declared_fields(cls: type, takes_textures: bool) -> tuple[Field, ...]:
    """The fields that the body of `cls` annotates, without their defaults. Call it while the class is being defined."""
    fields = []
    for name, annotation in inspect.get_annotations(cls).items():
        if name.startswith("_") or _is_class_variable(annotation) or isinstance(annotation, dataclasses.InitVar):
            continue
        _check_name(cls, name)
        fields.append(_field(name, _resolve(cls, name, annotation), takes_textures))
    return tuple(fields)


def merged_fields(cls: type) -> tuple[Field, ...]:
    """The fields of `cls` and its bases, with their defaults. A subclass may set a default without annotating it."""
    fields: dict[str, Field] = {}
    for base in reversed(cls.__mro__):
        body = vars(base)
        for field in body.get("_declared_fields", ()):
            inherited = fields.get(field.name, field)
            fields[field.name] = replace(field, specialized=field.specialized or inherited.specialized)
        for name in fields.keys() & body.keys():
            if isinstance(given := body[name], dataclasses.Field | MemberDescriptorType):
                continue  # the dataclass's `__init__` has the default
            if hasattr(given, "__get__"):
                del fields[name]  # a property or a derived value takes the field's place
            elif given is None and fields[name].kind in UNDECLARED:
                fields[name] = replace(fields[name], required=False, nullable=True)
            else:
                default = convert(cls.__name__, fields[name], given, rows=False)
                fields[name] = replace(fields[name], default=default, required=False, nullable=default is None)
    for field in fields.values():
        if field.nullable and field.required and field.kind not in UNDECLARED:
            raise InvalidValueError(f"{cls.__name__}: the field {field.name} may be None, so give it the default None")
    return tuple(sorted(fields.values(), key=lambda field: field.keyword_only))


def _is_class_variable(annotation: Any) -> bool:
    if isinstance(annotation, str):
        return _CLASS_VARIABLE.match(annotation) is not None
    return annotation is ClassVar or get_origin(annotation) is ClassVar


def _check_name(cls: type, name: str) -> None:
    if name in RESERVED_NAMES:
        raise InvalidValueError(
            f"{cls.__name__}: a field cannot be called {name!r}; these names are reserved: {', '.join(RESERVED_NAMES)}"
        )
    if inspect.isroutine(getattr(cls, name, None)):
        raise InvalidValueError(f"{cls.__name__}: a field cannot be called {name!r}, which is the name of a method")


def _resolve(cls: type, name: str, annotation: Any) -> Any:
    # A quoted annotation in a module that postpones annotations is a string twice over.
    for _ in range(2):
        if isinstance(annotation, str):
            try:
                annotation = eval(annotation, {**_KNOWN_NAMES, **_defining_scope()})
            except Exception as error:
                message = f"{cls.__name__}: cannot read the annotation {annotation!r} of {name}: {error}"
                raise InvalidValueError(message) from error
    return annotation


def _defining_scope() -> Mapping[str, Any]:
    """The names that the class statement now running can see, a function's locals included."""
    frame = sys._getframe()
    while frame.f_back and (frame.f_globals is globals() or frame.f_code.co_name in ("__init_subclass__", "__new__")):
        frame = frame.f_back
    return {**frame.f_globals, **frame.f_locals}


def _unwrapped(annotation: Any) -> list[Any]:
    """The type, then what `Annotated` adds to it, with None among that if the type is `... | None`."""
    parts = get_args(annotation)
    if get_origin(annotation) is Annotated:
        return [*_unwrapped(parts[0]), *parts[1:]]
    if get_origin(annotation) in (Union, UnionType) and len(parts) == 2 and parts[1] is NoneType:
        return [*_unwrapped(parts[0]), None]
    return [annotation]


def _field(name: str, annotation: Any, takes_textures: bool) -> Field:
    base, *marks = _unwrapped(annotation)
    read = next((mark.read for mark in marks if isinstance(mark, ReadBy)), None)
    choices = get_args(base) if get_origin(base) is Literal else ()
    found = [mark for mark in marks if isinstance(mark, Kind)]
    found += [kind for plain, kind in _PLAIN_KINDS if base == plain]
    holds = base if hasattr(base, "_as_part") else None
    kind = Kind.CHOICE if choices else found[0] if found else Kind.FILE if read else Kind.OBJECT if holds else Kind.ANY
    return Field(
        name,
        kind,
        keyword_only=Flag.KEYWORD_ONLY in marks,
        choices=choices,
        limits=next((mark for mark in reversed(marks) if isinstance(mark, Limits)), None),
        takes_texture=takes_textures and kind in (Kind.COLOR, Kind.SCALAR) and Flag.UNTEXTURED not in marks,
        nullable=None in marks,
        non_color=kind is Kind.SCALAR or Flag.NON_COLOR in marks,
        specialized=Flag.SPECIALIZED in marks or None in marks,
        read=read,
        holds=holds,
    )
