"""Where a ray meets a surface."""

import math
from dataclasses import dataclass, field
from typing import Any

from hittable.kernel.basis import basis
from hittable.kernel.ray import Ray
from hittable.kernel.vec3 import Vec3, as_vec3, dot, unit

NO_DERIVATIVES = (0.0,) * 14


@dataclass(unsafe_hash=True, slots=True, kw_only=True)
class Hit:
    """A ray's meeting with a surface. Vectors are in world space, and directions are unit.

    t, point: `ray.at(t) == point`.
    local_point: the point in the shape's own coordinates, before any instance moved it.
    normal, geometric_normal: the shading normal and the true one. Both face the ray.
    tangent, bitangent: across `normal` and each other, toward growing u and growing v, whichever side was hit.
    front_face: whether the ray came from the side that the shape's outward normal points to.
    uv, uv2: the two sets of texture coordinates; the second equals the first where there is only one.
    color, alpha: a mesh's vertex colour and alpha, else white and 1.
    outside_ior: the refractive index of the solid that the shape is in; 1 in the open, and in plain Python.
    primitive: the row of an array of shapes or the face of a mesh, else 0.
    time: when the ray passed, from 0 to the render's `shutter`.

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
    alpha: float = field(default=1.0, repr=False)
    outside_ior: float = field(default=1.0, repr=False)
    shape: Any = None
    material: Any = None
    primitive: int = 0
    time: float = field(default=0.0, repr=False)
    _error: float = field(default=0.0, repr=False, compare=False)
    # Along each direction of the outward geometric normal's `basis`: the rates of `local_point`, `uv` and `uv2`.
    _derivatives: tuple[float, ...] = field(default=NO_DERIVATIVES, repr=False, compare=False)

    @staticmethod
    def at(ray: Ray, t: float, outward_normal: Any, uv: Any = (0.0, 0.0), material: Any = None) -> "Hit":
        """Makes the hit at `ray.at(t)`, for a hittable's own `hit`. It works out `front_face` and turns the normal.

        outward_normal: of any length.
        material: if it is given, it must be the hittable's own.
        """
        outward, point = unit(as_vec3(outward_normal)), ray.at(t)
        front_face = dot(ray.direction, outward) < 0.0
        normal, (tangent, bitangent) = outward if front_face else -outward, basis(outward)
        return Hit(
            t=t,
            point=point,
            local_point=point,
            normal=normal,
            geometric_normal=normal,
            tangent=tangent,
            bitangent=bitangent,
            front_face=front_face,
            uv=(uv[0], uv[1]),
            uv2=(uv[0], uv[1]),
            material=material,
        )

    def spawn(self, direction: Any) -> Ray:
        """The ray that leaves in a direction, made unit. It starts just clear of the surface, on that side of it."""
        direction = unit(as_vec3(direction))
        size = max(abs(self.point)) + 2.0**-9 * abs(self.t)
        is_float32 = size + 2.0**-30 * size == size
        error = max(self._error, size * (2.0**-21 if is_float32 else 2.0**-36))
        return Ray(self.point + math.copysign(error, dot(direction, self.normal)) * self.geometric_normal, direction)
