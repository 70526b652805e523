"""Values that follow from an object's fields."""

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.staleness import watch
from hittable.fields.table import Table
from hittable.fields.wording import brief

Value = TypeVar("Value")


class derived(Generic[Value]):
    """Marks a method that is computed once, on the host and in float64, and is then read as a field.

    It returns a number, a Vec3, a tuple or named tuple of those, or an array, which becomes a `Table`. It is
    computed again for the next render if a global or a class attribute that it uses has changed.
    A changed file is not noticed, so make a new object to read it again.
    """

    def __init__(self, function: Callable[[Any], Value]) -> None:
        self._function = self.__wrapped__ = function
        self._name = function.__name__
        self.__doc__ = function.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Value: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        computed = self._function(instance)
        try:
            value = _stored(computed)
        except InvalidValueError as error:
            raise InvalidValueError(f"{type(instance).__name__}.{self._name}: {error}") from None
        # Reached through super(), the value must not hide the subclass's own.
        if getattr(type(instance), self._name) is self:
            instance.__dict__[self._name] = value
            watch(instance, self._name)
        return value


def derived_of(cls: type) -> dict[str, derived[Any]]:
    """The class's derived values by name, inherited ones included."""
    attributes = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
    return {name: value for name, value in attributes.items() if isinstance(value, derived)}


def _stored(value: Any) -> Any:
    if isinstance(value, (np.generic, np.ndarray)) and value.ndim == 0:
        value = value.item()
    if isinstance(value, (float, int, Table)):
        return value
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_stored, value))
    if isinstance(value, (np.ndarray, list)):
        return Table(value)
    raise InvalidValueError(
        f"a derived value must be a number, a Vec3, a tuple of those or an array, not {brief(value)}"
    )
