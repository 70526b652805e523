"""Participating media."""

import math
from typing import Annotated

from hittable.fields.kinds import FRACTION, NON_COLOR, NOT_NEGATIVE, Color, Limits, Scalar
from hittable.fields.plugin import ensure
from hittable.kernel import Hit, Ray, Scatter, Vec3, clamp, dot
from hittable.kernel.basis import basis
from hittable.kernel.sampling import on_circle
from hittable.materials.lobes import BLACK
from hittable.materials.material import Material
from hittable.textures.grid import Grid

_MOST_ANISOTROPY = 0.999
_OF_SURFACES = "two_sided", "opacity", "normal_map", "backface", "bump_map", "bump_height", "to_camera"


class Volume(Material):
    """A participating medium, such as smoke or fog. As a solid's material it fills the solid, which has no surface.

    density: the extinction per unit of length; exp(-density x distance) of the light goes straight through.
    albedo: the share of the rest that is scattered, and not absorbed.
    anisotropy: the mean cosine of the Henyey-Greenstein phase function. Above 0 it scatters forward.

    Its `emission` is the radiance that a thick volume with no scattering shows. Each of these takes any texture.
    `scatter` and `evaluate` are the phase function times the albedo, at a hit whose normal is zero.

    Each collision adds the emission, whatever the albedo, and a volume is not sampled as a light. A density is per unit
    of length in the world, and may be a colour. One that is negative or NaN is refused.

    - A texture may read `hit.point`, and `hit.local_point`, which moves with an instance. In a CSG solid the latter is
      in the first operand's coordinates. Normals, uvs and a density's `hit.time` are zero. Coordinates are float32, so
      build a far-off solid near zero and move it with `translated`.
    - The majorant grid is exact for a `Grid`, and is estimated from two million samples of any other texture. A density
      that passes the estimate causes noise, but no bias.
    - The solid may be any shape that has `contains`, a closed mesh, a CSG solid or a clipped one. A mesh with small
      holes may only be the `inside` of glass, without textures. What is subtracted from a volume needs no material. An
      unbounded solid is filled to 100 times the size of the scene's bounded objects.
    - Densities add where solids overlap, unless they are united with `|`. A ray may be in any number of solids that
      share one volume and one place in the scene, but only in eight different ones that it has entered. Beyond that
      their extents along the ray are approximate.
    - Passes, `ao` and `normals` show the first surface behind any volumes. With `transparent=True` the coverage,
      averaged over the three colours, is in alpha. `whitted` shows single scattering, with noise. `RayCaster` and `hit`
      treat the solid as any other. `compiled=False` refuses `inside`, and a volume that has rows.
    """

    _is_volume = True

    density: Annotated[Color, NOT_NEGATIVE, NON_COLOR] = Vec3(1.0, 1.0, 1.0)
    albedo: Annotated[Color, FRACTION] = Vec3(1.0, 1.0, 1.0)
    anisotropy: Annotated[Scalar, Limits(-1.0, 1.0, exclusive=True)] = 0.0

    def __post_init__(self) -> None:
        for field in (field for field in self._all_fields if field.name in _OF_SURFACES):
            ensure(field.is_default(getattr(self, field.name)), f"it has no surface, so it takes no {field.name}")
        ensure("density" in vars(self), "density must be a field; to compute it, give it a texture of your own")
        for name in ("density", "albedo", "emission"):
            if isinstance(grid := getattr(self, name), Grid):
                lowest = min(grid.values.lowest, *grid.factor)  # type: ignore[attr-defined]
                ensure(lowest >= 0.0, f"{name} must be at least 0, but its Grid goes down to {lowest:g}")

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        g, s = self._mean_cosine, 2.0 * u.x - 1.0
        inverse = 1.0 / (1.0 + g * s)  # the usual formula divides by g, and so fails near 0
        cosine = clamp((s + g + 0.5 * g * (1.0 - s * s) * (1.0 - g * g) * inverse) * inverse, -1.0, 1.0)
        (tangent, bitangent), (x, y) = basis(ray.direction), on_circle(math.sqrt(1.0 - cosine * cosine), u.y)
        direction = x * tangent + y * bitangent + cosine * ray.direction
        return Scatter(direction, clamp(self.albedo), _henyey_greenstein(g, ray.direction, direction))

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> tuple[Vec3, float]:
        pdf = _henyey_greenstein(self._mean_cosine, ray.direction, direction)
        return clamp(self.albedo) * pdf, pdf

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        return clamp(self.albedo)

    @property
    def _mean_cosine(self) -> float:
        return clamp(self.anisotropy, -_MOST_ANISOTROPY, _MOST_ANISOTROPY)


def hit_in_volume(point: Vec3, local_point: Vec3, primitive: int = 0, t: float = 0.0) -> Hit:
    """Returns what a texture is told of a point in a volume."""
    return Hit(
        t=t,
        point=point,
        local_point=local_point,
        normal=BLACK,
        geometric_normal=BLACK,
        tangent=BLACK,
        bitangent=BLACK,
        front_face=False,
        uv=(0.0, 0.0),
        uv2=(0.0, 0.0),
        primitive=primitive,
    )


def _henyey_greenstein(g: float, before: Vec3, after: Vec3) -> float:
    offset = after - g * before  # whose square is 1 + g² - 2g cos, without the cancellation
    square = dot(offset, offset)
    return (1.0 - g * g) / (4.0 * math.pi * square * math.sqrt(square))
