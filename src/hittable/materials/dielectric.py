"""Glass and water."""

from typing import Annotated

from hittable.fields.kinds import POSITIVE
from hittable.kernel import Vec3, dot, fresnel, reflect, refract
from hittable.kernel.hit import Hit
from hittable.kernel.ray import Ray
from hittable.kernel.scatter import Scatter
from hittable.materials.material import Material


class Dielectric(Material):
    """A clear, smooth solid. It reflects or refracts, in the proportion that Fresnel's equations give.

    ior: the refractive index behind the shape's outward normal: 1.33 for water, 1.5 for glass, 2.42 for diamond.
    """

    ior: Annotated[float, POSITIVE] = 1.5

    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter:
        here, beyond = (hit.outside_ior, self.ior) if hit.front_face else (self.ior, hit.outside_ior)
        eta = beyond / here
        if u.z < fresnel(dot(ray.direction, hit.normal), eta):
            return Scatter(reflect(ray.direction, hit.normal), Vec3(1.0, 1.0, 1.0))
        return Scatter(refract(ray.direction, hit.normal, eta), Vec3(1.0, 1.0, 1.0), 0.0, eta)

    def interior(self) -> tuple[float, Vec3]:
        return self.ior, Vec3(0.0, 0.0, 0.0)
