"""Formatting a camera as XML and as Python."""

import textwrap
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.calibration import Matrix
from hittable.fields.provenance import is_built_in
from hittable.fields.table import Table
from hittable.formats.xml.names import attributes_of, element_name
from hittable.formats.xml.saving.attributes import rows_text, text

_ALWAYS_SHOWN = ("position", "look_at", "fov", "height")
_APOSTROPHE = {"'": "&apos;"}
_LEFT_OUT = "..."
"""The placeholder for a plugin's table, which only a file could hold."""


def as_xml(camera: BaseCamera, field: str | None = None) -> str:
    """Format a camera as an element, which may be that of another camera's `field`."""
    tag, attributes, children = element_name(type(camera).__name__), f' field="{field}"' if field else "", ""
    for attribute, _, value in _shown(camera):
        if isinstance(value, BaseCamera):
            children += textwrap.indent(as_xml(value, attribute), "  ") + "\n"
        else:
            attributes += f"\n  {attribute}={quoteattr(_xml_value(value))}"
    return f"<{tag}{attributes}>\n{children}</{tag}>" if children else f"<{tag}{attributes}/>"


def as_one_line_of_xml(camera: BaseCamera, field: str | None = None) -> str:
    """Format a camera as an element with single quotes, to go inside a shell's double ones."""
    tag, attributes, children = element_name(type(camera).__name__), f" field='{field}'" if field else "", ""
    for attribute, _, value in _shown(camera):
        if isinstance(value, BaseCamera):
            children += as_one_line_of_xml(value, attribute)
        else:
            attributes += f" {attribute}='{escape(_xml_value(value), _APOSTROPHE)}'"
    return f"<{tag}{attributes}>{children}</{tag}>" if children else f"<{tag}{attributes}/>"


def as_python(camera: BaseCamera) -> str:
    arguments = [f"    {name}={_python_value(value)},\n" for _, name, value in _shown(camera)]
    return f"{'ht.' * is_built_in(type(camera))}{type(camera).__name__}(\n{''.join(arguments)})"


def _shown(camera: BaseCamera) -> Iterator[tuple[str, str, Any]]:
    for attribute, field in attributes_of(type(camera)).items():
        value = getattr(camera, field.name)
        if value is not None and (field.name in _ALWAYS_SHOWN or not field.is_default(value)):
            yield attribute, field.name, value


def _xml_value(value: Any) -> str:
    if isinstance(value, Matrix):
        return rows_text(value.array)
    return _LEFT_OUT if isinstance(value, Table) else text(value)


def _python_value(value: Any) -> str:
    if isinstance(value, BaseCamera):
        return as_python(value).replace("\n", "\n    ")
    if isinstance(value, Table):
        return _python_value(value.array.tolist()) if isinstance(value, Matrix) else _LEFT_OUT
    if isinstance(value, tuple | list):
        return f"({', '.join(map(_python_value, value))})"
    return text(value) if isinstance(value, float) else repr(value)
