"""Normal mapping."""

import math

from hittable.kernel import Hit, Vec3, dot, reflect, unit

_LOWEST_REFLECTION = 0.05


def mapped_normal(color: Vec3, direction: Vec3, hit: Hit) -> Vec3:
    """Return a normal map's normal, facing the ray, and bent back until a mirror's reflection clears the geometry."""
    x, y, z = 2.0 * color - 1.0
    normal = unit((x * hit.tangent + y * hit.bitangent) * (1.0 if hit.front_face else -1.0) + max(z, 1e-3) * hit.normal)
    mirrored = reflect(direction, normal)
    lowest = min(-0.9 * dot(direction, hit.geometric_normal), _LOWEST_REFLECTION)
    height = dot(mirrored, hit.geometric_normal)
    if height < lowest:
        level = mirrored - height * hit.geometric_normal
        normal = unit(unit(level + lowest * hit.geometric_normal) - direction)
    return normal if math.isfinite(normal.x + normal.y + normal.z) else hit.normal
