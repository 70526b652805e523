"""A hit's derivatives in plain Python, which bump mapping needs. They come from rays beside its own."""

from dataclasses import replace

from hittable.geometry.hittable import Hittable
from hittable.kernel import Hit, Ray, length
from hittable.kernel.basis import basis
from hittable.materials.bump_mapping import BumpNormals
from hittable.materials.material import Material


def with_derivatives(world: Hittable, ray: Ray, hit: Hit) -> Hit:
    if not _has_bump_map(hit.material):
        return hit
    step, normal = 1e-7 * (length(hit.point) + length(hit.point - ray.origin)), hit.geometric_normal
    rates: list[float] = []
    for direction in basis(normal if hit.front_face else -normal):
        beside = Hittable.hit(world, Ray(hit.point + step * (direction + normal), -normal), 0.0, 2.0 * step) or hit
        pairs = zip(*[(*x.local_point, *x.uv, *x.uv2) for x in (hit, beside)], strict=True)
        rates += [(after - before) / step for before, after in pairs]
    return replace(hit, _derivatives=tuple(rates))


def _has_bump_map(material: Material) -> bool:
    is_bumped = any(isinstance(value, BumpNormals) for value in vars(material._lowered()).values())
    return is_bumped or any(map(_has_bump_map, material._parts().values()))
