"""Checks the `material`, `color` and `name` that hittables take."""

import dataclasses
from typing import Any

from hittable.errors import InvalidValueError
from hittable.fields.convert import convert
from hittable.fields.field import fields_of
from hittable.fields.wording import brief
from hittable.materials.lambertian import Lambertian
from hittable.materials.material import Material

_COLOR = dataclasses.replace(fields_of(Lambertian)[0], name="color")


def checked_name(owner: str, name: Any) -> str | None:
    """Validates a name, which may be None."""
    if name is None or (isinstance(name, str) and name):
        return name
    raise InvalidValueError(f"{owner}: name must be a string that is not empty, not {brief(name)}")


def checked_material(
    owner: str, material: Any, color: Any = None, rows: int | None = None, row_word: str = "rows"
) -> Material | None:
    """Returns the material that `material` or `color` asks for. It must be single or have as many rows as its owner."""
    if color is not None:
        if material is not None:
            raise InvalidValueError(f"{owner}: give material or color, not both; color=c is material=Lambertian(c)")
        material = Lambertian(convert(owner, _COLOR, color))
    if material is None:
        return None
    if not isinstance(material, Material):
        raise InvalidValueError(f"{owner}: material must be a Material, not {brief(material)}{_hint(material)}")
    if material._rows is not None and material._rows != rows:
        has = "takes a single one" if rows is None else f"has {rows} {row_word}"
        keyword = "material" if color is None else "color"
        raise InvalidValueError(f"{owner}: {keyword} has {material._rows} rows, but this {owner} {has}")
    return material


def _hint(value: Any) -> str:
    if isinstance(value, type) and issubclass(value, Material):
        return f"; make one with {value.__name__}(...)"
    return "; for a colour, use Lambertian(...)" if isinstance(value, (str, tuple, list)) else ""
