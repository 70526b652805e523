"""Where a ray meets a surface."""

from dataclasses import dataclass, field
from typing import Any

from hittable.kernel.vec3 import Vec3


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """A ray's meeting with a surface. Vectors are in world space, and directions are unit.

    t, point: `ray.at(t) == point`.
    local_point: the point in the shape's own coordinates, before any instance moved it.
    normal, geometric_normal: the shading normal and the true one. Both face the ray.
    tangent, bitangent: across `normal` and each other, toward growing u and growing v, whichever side was hit.
    front_face: whether the ray came from the side that the shape's outward normal points to.
    uv, uv2: the two sets of texture coordinates; the second equals the first where there is only one.
    color: a mesh's vertex colour, else white.
    outside_ior: the refractive index around the shape.
    primitive: the row of an array of shapes or the face of a mesh, else 0.

    Only plain Python has the rest:
    shape: the shape or mesh that was hit.
    material: the material that applies there, or None.
    """

    t: float
    point: Vec3
    local_point: Vec3 = field(repr=False)
    normal: Vec3
    geometric_normal: Vec3 = field(repr=False)
    tangent: Vec3 = field(repr=False)
    bitangent: Vec3 = field(repr=False)
    front_face: bool
    uv: tuple[float, float]
    uv2: tuple[float, float] = field(repr=False)
    color: Vec3 = field(default=Vec3(1.0, 1.0, 1.0), repr=False)
    outside_ior: float = field(default=1.0, repr=False)
    shape: Any = None
    material: Any = None
    primitive: int = 0
