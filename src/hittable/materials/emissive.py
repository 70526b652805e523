"""The material of area lights."""

from typing import Annotated

from hittable.fields.kinds import NOT_NEGATIVE, Color
from hittable.kernel import Hit, Ray, Scatter, Vec3
from hittable.materials.material import Material


class Emissive(Material):
    """A surface that emits light and reflects none.

    emission: radiance, the same in every direction on the outward side, and on both with `two_sided=True`.

    With any material that emits, meshes and shapes that have `area` and `sample` are sampled as lights, even after CSG
    or clipping. A CSG operand is sampled as if it were whole. Other emitters, and those past the first 2^22 shapes and
    faces, give the same light with more noise.
    """

    emission: Annotated[Color, NOT_NEGATIVE]

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        return Scatter(hit.normal, Vec3(0.0, 0.0, 0.0))

    def albedo_at(self, ray: Ray, hit: Hit) -> Vec3:
        return Vec3(0.0, 0.0, 0.0)
