"""The description of one field."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hittable.fields.kinds import Kind, Limits


@dataclass(frozen=True, slots=True)
class Field:
    """One annotated attribute of a plugin class. `default` is already converted, and None when `required`.

    A `nullable` field may be None, which is then its default. `Flag` explains `non_color` and `specialized`.
    `holds` is the class of an OBJECT.
    """

    name: str
    kind: Kind
    default: Any = None
    required: bool = True
    keyword_only: bool = False
    choices: tuple[Any, ...] = ()
    limits: Limits | None = None
    takes_texture: bool = False
    nullable: bool = False
    non_color: bool = False
    specialized: bool = False
    read: Callable[[Any], Any] | None = None
    holds: Any = None

    def is_default(self, value: Any) -> bool:
        return not self.required and not isinstance(value, np.ndarray) and bool(value == self.default)


def fields_of(plugin: Any) -> tuple[Field, ...]:
    """A plugin class's fields, inherited ones included, in the constructor's order: the keyword-only ones come last.

    An object also has those that its own `__init__` has assigned.
    """
    fields: tuple[Field, ...] = plugin._all_fields
    return fields
