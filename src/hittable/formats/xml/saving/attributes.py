"""Formatting values as the text of attributes. Numbers keep every bit."""

import re
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.calibration import Matrix
from hittable.errors import HittableWarning, InvalidValueError
from hittable.fields.field import Field
from hittable.fields.kinds import Kind
from hittable.fields.table import Table
from hittable.fields.wording import brief
from hittable.formats.xml.saving.assets import Assets
from hittable.images.image_table import ImageTable

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def field_text(attribute: str, field: Field, value: Any, assets: Assets) -> str:
    if isinstance(value, ImageTable) and field.kind is Kind.FILE:
        return assets.image(value)
    if isinstance(value, Matrix):
        return rows_text(value.array)
    if isinstance(value, Table | np.ndarray):
        return assets.array(attribute, value.array if isinstance(value, Table) else value)
    if field.kind is Kind.ANY:
        return _guessable_text(attribute, value)
    if field.kind is Kind.CHOICE:
        return str(value)
    return color_text(value) if field.kind is Kind.COLOR else text(value)


def _guessable_text(attribute: str, value: Any, depth: int = 0) -> str:
    """Format the argument of a parameter of no declared kind, so that it is read back with its type."""
    if isinstance(value, tuple) and value and depth < 2:
        is_flat = depth or (len(value) > 1 and not any(isinstance(item, tuple) for item in value))
        items = [_guessable_text(attribute, item, depth + 1) for item in value]
        return " ".join(items) if is_flat else "; ".join(items) + ";"
    if type(value) in (int, float) or (isinstance(value, bool | None) and not depth):
        return repr(value).lower()
    if (
        isinstance(value, str)
        and not depth
        and re.fullmatch(r"(?!(true|false|none|nan|inf|infinity|.*\.npy)$)[#A-Za-z_][\w .#-]*(?<! )", value)
    ):
        return value
    raise InvalidValueError(f"save: {attribute} is {brief(value)}, which a scene file cannot hold")


def rows_text(array: NDArray[Any]) -> str:
    return "; ".join(map(text, np.atleast_2d(array).tolist()))


def color_text(color: tuple[float, ...]) -> str:
    return text(color[0] if len(set(color)) == 1 else color)


def text(value: Any) -> str:
    if isinstance(value, tuple | list):
        return " ".join(map(text, value))
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def name_text(name: str) -> str:
    kept = _NOT_IN_XML.sub("\ufffd", name).strip() or "\ufffd"
    if kept != name:
        message = f"the name {name!r} is saved as {kept!r}: a scene file holds no control codes or outer spaces"
        warnings.warn(message, HittableWarning, stacklevel=1)
    return kept
