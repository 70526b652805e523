"""The `list` command."""

import inspect
from collections.abc import Iterator

from hittable.errors import InvalidValueError
from hittable.fields.field import Field
from hittable.fields.kinds import FINITE, Kind
from hittable.fields.plugin import Plugin
from hittable.fields.provenance import is_built_in
from hittable.fields.wording import near_miss
from hittable.formats.xml.names import FAMILIES, attributes_of, element_classes, element_name
from hittable.formats.xml.objects import LEAF_ATTRIBUTES
from hittable.formats.xml.saving.attributes import text
from hittable.geometry.shape import Shape

_OTHER_ELEMENTS = (
    "render, background, fog, group, union, intersection, difference, mesh, model, use, define, include, "
    "translate, rotate, scale, matrix, clip, move, pose"
)


def catalogue_lines() -> Iterator[str]:
    """Yield a line for each class, by family, with its XML element and attributes."""
    classes = {tag: cls for tag, cls in sorted(element_classes().items()) if not cls._missing_methods}
    width = max(len(cls.__name__) for cls in classes.values())
    for heading, family in FAMILIES.items():
        if not any(issubclass(cls, family) for cls in classes.values()):
            continue
        yield f"{heading}s"
        for tag, cls in classes.items():
            if issubclass(cls, family):
                attributes = [
                    name if field.required else f'{name}="{text(field.default)}"'
                    for name, field in attributes_of(cls).items()
                ]
                yield f"  {cls.__name__:{width}}  <{' '.join([tag, *attributes])}>{_origin(cls)}"
        yield ""
    yield f"other elements: {_OTHER_ELEMENTS}"
    yield "An attribute that is shown without a default is required. For more on one class: hittable list CLASS"


def class_lines(name: str) -> Iterator[str]:
    """Yield one class's documentation and fields. It may be named as in Python or as in XML."""
    classes = element_classes()
    tag = element_name(name)
    if tag not in classes:
        hint = near_miss(name, [cls.__name__ for cls in classes.values()]) or "; `hittable list` shows them all"
        raise InvalidValueError(f"no class is called {name!r}{hint}")
    cls = classes[tag]
    yield f"{cls.__name__}  <{tag}>{_origin(cls)}"
    if cls.__doc__:
        yield from ["", *inspect.cleandoc(cls.__doc__).splitlines()]
    if cls._missing_methods:
        yield from ["", f"It cannot be used until it defines {' and '.join(cls._missing_methods)}."]
    yield ""
    fields = attributes_of(cls)
    widths = [max(map(len, column), default=0) for column in (fields, map(_kind, fields.values()))]
    for attribute, field in fields.items():
        default = "required" if field.required else f"default {text(field.default)}"
        yield f"  {attribute:{widths[0]}}  {_kind(field):{widths[1]}}  {default}"
    yield f"  also: {', '.join(LEAF_ATTRIBUTES) if issubclass(cls, Shape) else 'id'}"


def _origin(cls: type[Plugin]) -> str:
    return "" if is_built_in(cls) else f"  (from {cls.__module__})"


def _kind(field: Field) -> str:
    if field.kind is Kind.CHOICE:
        return " | ".join(map(text, field.choices))
    return field.kind.value if field.limits in (None, FINITE) else f"{field.kind.value}, {field.limits}"
