"""The objects in a glTF file's JSON, read with checks that name the place of what is wrong."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError, InvalidValueError
from hittable.fields.wording import brief

_LARGEST = 1e30  # well within float32


class JsonObject:
    """A JSON object and its place in the file. An absent or null one reads as empty, and is false.

    A property that has no default is required.
    """

    def __init__(self, path: Path, place: str, values: dict[str, Any] | None) -> None:
        self.path, self.place = path, place
        self._is_present = values is not None
        self._values = values or {}

    def __bool__(self) -> bool:
        return self._is_present

    def __contains__(self, key: str) -> bool:
        return self._values.get(key) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    @property
    def title(self) -> str:
        return f"{self.path}: {self.place}" if self.place else str(self.path)

    @property
    def name(self) -> str:
        return name if isinstance(name := self._values.get("name"), str) else ""

    def equals(self, other: JsonObject) -> bool:
        return self._values == other._values

    def refuse(self, cause: str) -> NoReturn:
        raise FileError(f"{self.title}: {cause}")

    @contextmanager
    def error_context(self) -> Iterator[None]:
        """Put this object's place in front of the message of any invalid value found within the block."""
        try:
            yield
        except InvalidValueError as error:
            self.refuse(str(error))

    def child(self, key: str) -> JsonObject:
        values = self._typed(key, dict, "an object", {})
        return JsonObject(self.path, self._place_of(key), values if key in self else None)

    def extension(self, name: str) -> JsonObject:
        return self.child("extensions").child(name)

    def count(self, key: str) -> int:
        return len(self._typed(key, list, "an array", []))

    def children(self, key: str) -> list[JsonObject]:
        return [self.item(key, index) for index in range(self.count(key))]

    def item(self, key: str, index: int) -> JsonObject:
        values, place = self._values[key][index], f"{self._place_of(key)}[{index}]"
        if not isinstance(values, dict):
            raise FileError(f"{self.path}: {place} must be an object, not {brief(values)[:80]}")
        return JsonObject(self.path, place, values)

    def follow(self, key: str, owner: JsonObject, array: str) -> JsonObject:
        """Return the item of `owner`'s `array` whose index is the property `key`."""
        return self._followed(key, self.integer(key), owner, array)

    def follow_all(self, key: str, owner: JsonObject, array: str) -> list[JsonObject]:
        return [self._followed(key, index, owner, array) for index in self.integers(key)]

    def text(self, key: str, default: str | None = None) -> str:
        return str(self._typed(key, str, "a string", default))

    def texts(self, key: str) -> list[str]:
        texts: list[str] = self._typed(key, list, "an array", [])
        if not all(isinstance(text, str) for text in texts):
            self._refuse_value(key, "an array of strings")
        return texts

    def flag(self, key: str, default: bool = False) -> bool:
        return bool(self._typed(key, int, "true or false", default))

    def integer(self, key: str, default: int | None = None) -> int:
        return self._integer(key, self._typed(key, int | float, "a whole number", default))

    def integers(self, key: str) -> list[int]:
        return [self._integer(key, value) for value in self._typed(key, list, "an array", [])]

    def choice(self, key: str, choices: Collection[Any], default: Any = None) -> Any:
        expected = f"one of {', '.join(map(repr, choices))}"
        value = self._typed(key, int | float | str, expected, default)
        if value not in choices:
            self._refuse_value(key, expected)
        return value

    def number(self, key: str, default: float | None = None, low: float = -_LARGEST, high: float = _LARGEST) -> float:
        """Read a number, clamped to the range, as glTF viewers do with exporters' rounding errors."""
        value = self._typed(key, int | float, "a number", default)
        if isinstance(value, float) and math.isnan(value):
            self._refuse_value(key, "a number")
        return float(min(max(value, low), high))

    def numbers(self, key: str, default: Collection[float]) -> NDArray[np.float64]:
        expected = f"an array of {len(default)} finite numbers"
        values = self._typed(key, list, expected, list(default))
        if len(values) != len(default) or not all(isinstance(x, int | float) and abs(x) <= _LARGEST for x in values):
            self._refuse_value(key, expected)
        return np.array(values, np.float64)

    def _followed(self, key: str, index: int, owner: JsonObject, array: str) -> JsonObject:
        if index >= owner.count(array):
            self.refuse(f"{key} refers to {array}[{index}], but the file has {owner.count(array)}")
        return owner.item(array, index)

    def _integer(self, key: str, value: Any) -> int:
        if type(value) not in (int, float) or not 0 <= value < 2**53 or value % 1:
            self.refuse(f"{key} must be a whole number from 0, not {brief(value)[:80]}")
        return int(value)

    def _typed(self, key: str, kind: Any, expected: str, default: Any) -> Any:
        value = self._values.get(key)
        if value is None:
            if default is None:
                self.refuse(f"{key} is missing")
            return default
        if not isinstance(value, kind):
            self._refuse_value(key, expected)
        return value

    def _refuse_value(self, key: str, expected: str) -> NoReturn:
        self.refuse(f"{key} must be {expected}, not {brief(self._values[key])[:80]}")

    def _place_of(self, key: str) -> str:
        return f"{self.place}.{key}" if self.place else key
