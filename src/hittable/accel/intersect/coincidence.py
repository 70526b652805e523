"""When two hits on a ray are on faces that coincide, and which of those shows."""

from typing import Any

from hittable.accel.intersect.surfaces import ROUNDING
from hittable.accel.rays import just_past, precedes
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.memory import VECTOR, View, layout
from hittable.geometry.coincidence import PARALLEL
from hittable.kernel import dot

PLANE = layout(point=VECTOR, normal=VECTOR, error="f4")
"""These are the columns of a SURFACE that say where it is."""

RANK = layout(precedence="i4", owner="i4", placement="i4", primitive="i4")
"""Of faces that coincide, that of the highest precedence shows, and of several, that of the last object."""

NO_RANK = -(2**31)
"""This is the precedence of the best face until there is one."""

_BACK_TO_BACK = 4.0
"""Faces back to back may be this many errors apart. A quad's twin is split along the other diagonal, and the decimals
of a file leave it not quite flat."""


def may_coincide(ray: View, surface: View) -> Any:
    """Return whether a ray's second hit is so near its first that it is worth tracing the ray again."""
    gap = (ray.second_t - ray.t) * abs(dot(ray.direction, surface.normal))
    return (ray.second_t <= just_past(ray.t)) & (gap <= 64.0 * (surface.error + ROUNDING * ray.t))


def copy_plane(source: View, target: View) -> None:
    target.point, target.normal, target.error = source.point, source.normal, source.error


def coincide(one: View, other: View, may_be_wall: Any = False) -> Any:
    """Return whether two planes are the same to within rounding. The two sides of a wall of glass must be closer."""
    cosine, gap = dot(one.normal, other.normal), abs(dot(other.point - one.point, one.normal))
    errors = where(may_be_wall, 0.5, where(cosine < 0.0, _BACK_TO_BACK, 1.0))
    return (abs(cosine) > PARALLEL) & (gap <= errors * (one.error + other.error))


def takes_over(best: View, ray: View, surface: View, precedence: int) -> bool:
    """Return whether a hit outranks the `best` so far, and if so put it there. Facing the ray adds 1 to precedence."""
    precedence, owner = precedence + (dot(ray.direction, surface.normal) < 0.0), surface.owner
    is_first = precedes(ray.placement, ray.primitive, best.placement, best.primitive)
    wins_tie = (owner > best.owner) | (owner == best.owner) & is_first
    if (precedence > best.precedence) | (precedence == best.precedence) & wins_tie:
        best.precedence, best.owner, best.placement, best.primitive = precedence, owner, ray.placement, ray.primitive
        return True
    return False
