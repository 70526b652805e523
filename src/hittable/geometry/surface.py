"""Builds the hits of plain Python, so that shapes, meshes and instances keep the same conventions."""

import math
from typing import Any

from hittable.kernel import Hit, Ray, Vec3, cross, dot
from hittable.kernel.basis import basis


def surface_hit(
    ray: Ray,
    t: float,
    outward: Vec3,
    *,
    shading: Vec3 | None = None,
    tangent: Vec3 | None = None,
    handedness: float = 1.0,
    **others: Any,
) -> Hit:
    """Builds a hit on a shape or mesh from its normals and the direction of growing u. None of the three need be unit.

    `handedness` is -1 where v grows clockwise from u as seen from outside.
    """
    front_face = dot(ray.direction, outward) < 0
    side = 1.0 if front_face else -1.0
    geometric = normalized(side * outward)
    normal = geometric
    if shading is not None and any(shading):
        leaning = normalized(shading if dot(shading, geometric) >= 0 else -shading)
        # Near a silhouette an interpolated normal can face away from the ray, and then the true one stands in.
        if dot(leaning, ray.direction) < 0:
            normal = leaning
    across = unit_across(side * normal, tangent)
    point = ray.at(t)
    return Hit(
        t=t,
        point=point,
        local_point=point,
        normal=normal,
        geometric_normal=geometric,
        tangent=across,
        bitangent=handedness * side * cross(normal, across),
        front_face=front_face,
        **others,
    )


def unit_across(normal: Vec3, direction: Vec3 | None) -> Vec3:
    """Orthonormalises `direction` against `normal`. If it is None or parallel, any perpendicular serves."""
    if direction is not None:
        across = direction - dot(direction, normal) * normal
        if math.hypot(*across) > 1e-9 * math.hypot(*direction):
            return normalized(across)
    return basis(normal)[0]


def normalized(vector: Vec3) -> Vec3:
    """Normalises a vector, even one whose squares would overflow or underflow."""
    return vector / math.hypot(*vector) + 0.0
