"""The base of textures."""

from abc import abstractmethod

from hittable.fields.kinds import Varying
from hittable.fields.plugin import Plugin
from hittable.kernel.hit import Hit
from hittable.kernel.vec3 import Vec3


class Texture(Plugin, Varying):
    """Stands in a `Color` or `Scalar` field of a material or another texture, and gives it a value at each hit."""

    _takes_textures = True

    @abstractmethod
    def value_at(self, hit: Hit) -> Vec3 | float:
        """The linear colour, or the number, at a hit."""
