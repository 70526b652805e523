"""The base of materials."""

from abc import abstractmethod
from typing import Annotated

from hittable.fields.kinds import KEYWORD_ONLY, NOT_NEGATIVE, Color
from hittable.fields.plugin import Plugin
from hittable.kernel.hit import Hit
from hittable.kernel.ray import Ray
from hittable.kernel.scatter import Scatter
from hittable.kernel.vec3 import Vec3


class Material(Plugin):
    """What a surface does with light. A subclass annotates its fields and defines `scatter`.

    Directions are unit and in world space. `ray` arrives at the surface, and `hit.normal` faces it.

    Every material takes, by keyword:
    emission: the radiance that the surface gives off.
    two_sided: whether it emits from its back too.

    Optional methods:
    evaluate(ray, hit, direction) -> (BSDF x cosine, pdf per solid angle), for a direction that leaves on either side.
        It lets the renderer sample lamps.
    interior() -> (ior, absorption), for a solid that light enters.
    """

    _has_array_form = True
    _takes_textures = True
    _fixed_at_default = ("emission", "two_sided")

    emission: Annotated[Color, NOT_NEGATIVE, KEYWORD_ONLY] = Vec3(0.0, 0.0, 0.0)
    two_sided: Annotated[bool, KEYWORD_ONLY] = False

    @abstractmethod
    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        """Chooses where the path goes next.

        `u` holds random numbers in [0, 1). Its x and y are stratified as a pair: use them for the direction, and z to
        choose between lobes.
        """

    def emitted(self, ray: Ray, hit: Hit) -> Vec3:
        """The radiance that the surface sends back along the ray."""
        return self.emission if hit.front_face or self.two_sided else Vec3(0.0, 0.0, 0.0)
