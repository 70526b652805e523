"""The text of attributes, read as values. Whether a value is in range is for its class to say."""

import math
import re
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from hittable.errors import FileError, InvalidValueError
from hittable.fields.field import Field
from hittable.fields.kinds import Kind
from hittable.files import reading
from hittable.formats.xml.document import Element

Number = int | float

_SEPARATOR = re.compile(r"\s*,\s*|\s+")
_WHOLE = re.compile(r"[-+]?[0-9]{1,19}")
_REAL = re.compile(r"[-+]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE | re.ASCII)
_NAME = re.compile(r"[A-Za-z][\w:-]*")
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}
_WIDTHS = {Kind.POINT: (3,), Kind.VECTOR: (3,), Kind.COLOR: (1, 3), Kind.PAIR: (1, 2)}
_COUNTS = {1: "one number", 2: "two numbers", 3: "three numbers"}


def field_value(element: Element, attribute: str, field: Field) -> Any:
    """Parse an attribute into the constructor's argument for a field."""
    text = element.attributes[attribute].strip()
    if field.nullable and text.lower() == "none":
        return None
    if field.kind is Kind.FILE:
        stored = _stored_array(element, attribute)
        return element.path(attribute) if stored is None else stored
    if field.kind is Kind.TABLE and field.read and _NAME.fullmatch(text) and not _REAL.fullmatch(text):
        return text  # such as a colour map's
    if field.kind is Kind.ANY:
        return _guessed(element, attribute)
    if field.kind is Kind.OBJECT:  # a colour stands for a texture
        return value(element, attribute, Kind.COLOR)
    if field.kind is not Kind.CHOICE:
        return value(element, attribute, field.kind)
    spellings = {str(choice).lower(): choice for choice in field.choices}
    spellings.update((str(choice), choice) for choice in field.choices)
    return spellings.get(text, text)


def _guessed(element: Element, attribute: str) -> Any:
    """Parse the argument of a parameter of no declared kind: numbers, rows of them, true, false, none, or else text."""
    text = element.attributes[attribute].strip()
    if (stored := _stored_array(element, attribute)) is not None:
        return stored
    if not all(_REAL.fullmatch(word) for row in _split_rows(text) for word in _SEPARATOR.split(row.strip())):
        return {"true": True, "false": False, "none": None}.get(text, text)
    rows = [
        tuple(found) if len(found := numbers(element, attribute, (), x)) > 1 else found[0] for x in _split_rows(text)
    ]
    return tuple(rows) if ";" in text else rows[0]


def value(element: Element, attribute: str, kind: Kind) -> Any:
    """Parse a single value; or one for each row, if the text has semicolons or names a .npy file."""
    if (stored := _stored_array(element, attribute)) is not None:
        return stored
    text = element.attributes[attribute]
    rows = [_row(element, attribute, kind, row) for row in _split_rows(text)]
    if ";" not in text:
        return rows[0]
    if kind is Kind.COLOR:
        return _color_rows(element, attribute, rows)
    if kind is Kind.TABLE and len(lengths := {len(row) for row in rows}) > 1:
        raise _refuse(element, attribute, f"has rows of different lengths: {', '.join(map(str, sorted(lengths)))}")
    return rows


def fixed_rows(element: Element, attribute: str, width: int) -> NDArray[Any]:
    """Parse an array whose rows are known to hold `width` numbers, so that the semicolons may be left out."""
    if (stored := _stored_array(element, attribute)) is not None:
        return stored
    text = element.attributes[attribute]
    if ";" in text:
        return np.array([numbers(element, attribute, (width,), row) for row in _split_rows(text)])
    flat = numbers(element, attribute)
    if len(flat) % width:
        raise _refuse(element, attribute, f"must have {width} numbers to a row, but has {len(flat)} in all")
    return np.reshape(flat, (-1, width))


def numbers(element: Element, attribute: str, counts: tuple[int, ...] = (), text: str | None = None) -> list[Number]:
    """Parse the numbers in an attribute, or in `text`, a part of it. `counts`, if given, lists the allowed counts."""
    text = (element.attributes[attribute] if text is None else text).strip()
    found: list[Number] = []
    for word in _SEPARATOR.split(text):
        if not _REAL.fullmatch(word):
            fault = f"{word[:40]!r} is not one" if word else f"one is missing from {text[:60]!r}"
            raise _refuse(element, attribute, f"takes numbers, and {fault}")
        found.append(int(word) if _WHOLE.fullmatch(word) else float(word))
    if counts and len(found) not in counts:
        expected = " or ".join(_COUNTS.get(count, f"{count} numbers") for count in counts)
        hint = ""
        if len(found) > max(counts) and re.search(r"\d,\d", text):
            hint = "; a comma separates numbers, so write decimals with a point"
        elif len(found) > max(counts) > 1 and len(found) % max(counts) == 0:
            hint = "; semicolons separate the rows of an array"
        raise _refuse(element, attribute, f"must be {expected}, not {text[:60]!r}{hint}")
    return found


def _split_rows(text: str) -> list[str]:
    return text.strip().removesuffix(";").split(";")


def _row(element: Element, attribute: str, kind: Kind, text: str) -> Any:
    text = text.strip()
    if kind is Kind.BOOL:
        if text.lower() not in _TRUTHS:
            raise _refuse(element, attribute, f"must be true or false, not {text[:60]!r}")
        return _TRUTHS[text.lower()]
    if kind is Kind.TABLE:
        return numbers(element, attribute, (), text)
    if kind is Kind.COLOR and re.match(r"#|(?!(nan|inf)\b)[a-z]", text, re.IGNORECASE):
        return text
    found = numbers(element, attribute, _WIDTHS.get(kind, (1,)), text)
    return found if len(found) > 1 else found[0]


def _color_rows(element: Element, attribute: str, rows: list[Any]) -> list[Any]:
    names = sum(isinstance(row, str) for row in rows)
    if 0 < names < len(rows):
        raise _refuse(element, attribute, "mixes numbers, which are linear, with names or codes; use one or the other")
    return rows if names else [row if isinstance(row, list) else [row] * 3 for row in rows]


def _stored_array(element: Element, attribute: str) -> NDArray[Any] | None:
    if not element.attributes[attribute].strip().lower().endswith(".npy"):
        return None
    path = element.path(attribute)
    with element.error_context(), reading(path):
        return _read_npy(path)


def _read_npy(path: Path) -> NDArray[Any]:
    try:
        with path.open("rb") as file:
            read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            shape, _, dtype = read_header(file)
            if math.prod(shape) * dtype.itemsize > path.stat().st_size - file.tell():  # before any is allocated
                raise ValueError("it is shorter than its header says")
            file.seek(0)
            return npy.read_array(file, allow_pickle=False)
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        raise FileError(f"{path}: not a .npy file of plain numbers: {error}") from None


def _refuse(element: Element, attribute: str, problem: str) -> InvalidValueError:
    return element.invalid(f"{attribute} of <{element.tag}> {problem}")
