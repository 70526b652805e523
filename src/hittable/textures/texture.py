"""The base of textures."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

from hittable.errors import InvalidValueError
from hittable.fields.convert import solid_color
from hittable.fields.kinds import Varying
from hittable.fields.plugin import Plugin
from hittable.kernel import Hit, Vec3

MAX_NESTING = 64  # the compiler takes about a dozen of Python's 1,000 calls for each level
MAX_TEXTURES = 1000  # each use is compiled separately


class Texture(Plugin, Varying):
    """A value that varies from hit to hit, for a `Color` or `Scalar` field of a material or another texture.

    A colour in a `Scalar` field gives its luminance, and a number in a `Color` field gives grey.

    Textures nest up to 64 deep, and one may hold 1,000, counting each use. `absorption` takes no texture.
    """

    _takes_textures = True
    _signatures: ClassVar = {"value_at": "hit"}

    @abstractmethod
    def value_at(self, hit: Hit) -> Vec3 | float:
        """The linear colour, or the number, at a hit."""

    @classmethod
    def _as_part(cls, value: Any) -> Any:
        is_color = cls is Texture and not isinstance(value, Plugin | type)
        return solid_color(value) if is_color else super()._as_part(value)

    def _validate(self) -> None:
        name, level, count = type(self).__name__, [self], 0
        for _ in range(MAX_NESTING):
            level = [value for each in level for value in vars(each).values() if isinstance(value, Texture)]
            if (count := count + len(level)) > MAX_TEXTURES:
                raise InvalidValueError(f"{name}: its textures multiply out to more than the limit of {MAX_TEXTURES:,}")
            if not level:
                return super()._validate()
        raise InvalidValueError(f"{name}: textures are nested more than {MAX_NESTING} deep, which is the limit")

    def as_non_color(self) -> Self:
        """Returns the texture to use in a `Scalar` or `NON_COLOR` field, where images are not decoded from sRGB.

        By default it is this one, with the textures in its fields converted likewise.
        """
        inner = {field.name: getattr(self, field.name) for field in self._all_fields}
        changes = {name: value.as_non_color() for name, value in inner.items() if isinstance(value, Varying)}
        return self if all(changes[name] is inner[name] for name in changes) else self._replace(**changes)


def thresholded(color: Vec3, threshold: float | None) -> Vec3:
    """Returns 1 for each channel that reaches the threshold and 0 for any other, or with None the colour itself."""
    if threshold is None:
        return color
    x, y, z = color
    return Vec3(*[1.0 if value >= threshold else 0.0 for value in (x, y, z)])
