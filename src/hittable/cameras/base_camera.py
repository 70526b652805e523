"""The base of cameras."""

from abc import abstractmethod

from hittable.fields.plugin import Plugin
from hittable.kernel import Vec3
from hittable.kernel.ray import Ray


class BaseCamera(Plugin):
    """Turns a place in the picture into a ray. A subclass annotates its fields and defines `ray_through`."""

    @abstractmethod
    def ray_through(self, x: float, y: float, aspect: float, u: Vec3) -> Ray:
        """The ray, in world space and with a unit direction, that a place in the picture sees.

        `x` and `y` run from 0 to 1, from the picture's top left. `aspect` is its width over its height. `u` holds
        random numbers in [0, 1) for the lens.
        """
