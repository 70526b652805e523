"""The `Hit` that materials and textures see, and the columns of a surface that each of its attributes needs."""

from collections.abc import Iterable
from typing import Any

from hittable.accel.intersect.surfaces import facing, largest
from hittable.kernel import Hit, Vec3, cross, dot, unit
from hittable.kernel.basis import basis
from hittable.kernel.hit import NO_DERIVATIVES

_COLUMNS = {
    **{f"Hit.{name}": (name,) for name in ("uv", "uv2", "local_point", "color", "alpha", "primitive")},
    **dict.fromkeys(("Hit.tangent", "Hit.bitangent"), ("tangent", "handedness")),
    "Hit._derivatives": ("derivatives",),
}


def columns_for(reads: Iterable[str], has_shading_normals: bool) -> frozenset[str]:
    """Return the SURFACE columns that stages need, given each "Class.attribute" that they read."""
    always = ("point", "error", "normal", *(("shading", "lift") if has_shading_normals else ()))
    return frozenset([*always, *(column for read in reads for column in _COLUMNS.get(read, ()))])


def hit_on(
    surface: Any,
    direction: Vec3,
    t: float,
    time: float,
    shift: Vec3,
    has_shading_normals: bool,
    outside_ior: float = 1.0,
) -> Hit:
    front_face, geometric, normal = facing(
        direction, surface.normal, surface.shading if has_shading_normals else surface.normal
    )
    outward = normal if front_face else -normal
    given = surface.tangent * (1.0 / max(largest(surface.tangent), 1e-30))
    across = given - dot(given, outward) * outward
    tangent = unit(across) if dot(across, across) > 1e-10 else basis(outward)[0]
    return Hit(
        t=t,
        point=surface.point + shift,
        local_point=surface.local_point,
        normal=normal,
        geometric_normal=geometric,
        tangent=tangent,
        bitangent=surface.handedness * cross(outward, tangent),
        front_face=front_face,
        uv=surface.uv,
        uv2=surface.uv2,
        color=surface.color,
        alpha=surface.alpha,
        outside_ior=outside_ior,
        primitive=surface.primitive,
        time=time,
        _error=surface.error,
        _derivatives=surface.derivatives if has_shading_normals else NO_DERIVATIVES,
    )
