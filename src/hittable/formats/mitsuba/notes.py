"""What had to be skipped or approximated."""

import warnings

from hittable.errors import HittableWarning
from hittable.formats.xml.document import Element


class Notes:
    """Gives each message once, at the first place where it applies."""

    def __init__(self) -> None:
        self._places: dict[str, dict[Element, None]] = {}

    def add(self, element: Element, message: str) -> None:
        self._places.setdefault(message, {})[element] = None

    def warn(self) -> None:
        for message, elements in self._places.items():
            more = f" (and at {len(elements) - 1:,} more)" if len(elements) > 1 else ""
            warnings.warn(f"{next(iter(elements)).place}{more}: {message}", HittableWarning, stacklevel=1)
