"""The base of materials."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

from hittable.fields.kinds import FRACTION, KEYWORD_ONLY, NON_COLOR, NOT_NEGATIVE, Color, Scalar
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
    opacity: the share of rays that the surface stops; the rest pass as if it were not there.
    normal_map: a normal along (tangent, bitangent, normal), each of its numbers stored as (n + 1) / 2.
    backface: from behind, the surface is the "same", or "black", or with "cull" not there.

    Optional methods:
    evaluate(ray, hit, direction) -> (BSDF x cosine, pdf per solid angle), for a direction that leaves on either side.
        It lets the renderer sample lamps.
    interior() -> (ior, absorption), for a solid that light enters. An ior of 0 says that this one has no inside.
    specular(ray, hit) -> (Scatter, Scatter), the reflected and the refracted ray that `whitted` follows.
    albedo_at(ray, hit) -> the share of light that it scatters, roughly, and without randomness.
    """

    _has_array_form = True
    _takes_textures = True
    _fixed_at_default: ClassVar[tuple[str, ...]] = ("emission", "two_sided", "opacity", "normal_map")
    _smooth_without: ClassVar[tuple[str, ...]] = ()
    """While these fields are all compiled in as 0 or None, this class's own `evaluate` gives nothing."""

    emission: Annotated[Color, NOT_NEGATIVE, KEYWORD_ONLY] = Vec3(0.0, 0.0, 0.0)
    two_sided: Annotated[bool, KEYWORD_ONLY] = False
    opacity: Annotated[Scalar, FRACTION, KEYWORD_ONLY] = 1.0
    normal_map: Annotated[Color | None, FRACTION, NON_COLOR, KEYWORD_ONLY] = None
    backface: Annotated[Literal["same", "black", "cull"], KEYWORD_ONLY] = "same"

    @abstractmethod
    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        """Chooses where the path goes next.

        `u` holds random numbers in [0, 1). Its x and y are stratified as a pair: use them for the direction, and z to
        choose between lobes.
        """

    def emitted(self, ray: Ray, hit: Hit) -> Vec3:
        """The radiance that the surface sends back along the ray."""
        return self.emission if hit.front_face or self.two_sided else Vec3(0.0, 0.0, 0.0)
