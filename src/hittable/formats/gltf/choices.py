"""Choosing one of a file's animations or material variants by its name or number."""

import re
import unicodedata
from collections.abc import Sequence

from hittable.errors import InvalidValueError
from hittable.fields.wording import near_miss
from hittable.formats.gltf.json_object import JsonObject
from hittable.formats.model_text import printable

_MOST_LISTED = 12


def name_of(item: JsonObject) -> str:
    return _normalized(item.name)


def number_of(choice: str | int, items: Sequence[JsonObject], noun: str) -> int:
    """Return the number of the first item with this name, or else the number that the choice is or spells."""
    names = [name_of(item) for item in items]
    if isinstance(choice, str):
        if (name := _normalized(choice)) and name in names:
            return names.index(name)
        choice = int(choice) if re.fullmatch(r"[0-9]{1,18}", choice) else choice
    if isinstance(choice, int) and 0 <= choice < len(items):
        return choice
    if not items:
        raise InvalidValueError(f"it has no {noun}s")
    listed = [f"{number} {name[:60]!r}" if name else str(number) for number, name in enumerate(names[:_MOST_LISTED])]
    more = f" and {len(names) - len(listed):,} more" if len(names) > len(listed) else ""
    hint = near_miss(choice, names) if isinstance(choice, str) else ""
    raise InvalidValueError(f"there is no {noun} {choice!r:.80} among its {', '.join(listed)}{more}{hint}")


def _normalized(name: str) -> str:
    """Return a name as it is listed. A file may hold an accented letter as two characters, and a keyboard give one."""
    return unicodedata.normalize("NFC", printable(name) or "")
