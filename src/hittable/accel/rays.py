"""What a ray searches for, and the rule by which a hit replaces its closest so far."""

import enum
from typing import Any

from hittable.accel.layouts import HEADER, TRACED
from hittable.compiler.intrinsics.lanes import exact_product, mul_add
from hittable.compiler.intrinsics.memory import View
from hittable.compiler.targets.parameters import Matrix
from hittable.geometry.coincidence import OVERSHOOT
from hittable.kernel import Vec3
from hittable.runtime.queues import Queue

HitKey = tuple[float, int, int]
"""A hit is its t, placement and primitive, and is ordered by them. A cursor is the hit after which a search resumes."""


class Search(enum.Enum):
    CLOSEST = enum.auto()
    """Find the closest hit, as pbrt's `Intersect` does."""
    ANY = enum.auto()
    """Find any hit, as pbrt's `IntersectP` does. Its t is stored negated, which ends the ray."""
    NEXT = enum.auto()
    """Find the closest hit past each ray's cursor."""


def traced(rays: Queue) -> Queue:
    """View a queue as only its TRACED columns, so that one kernel serves every queue that begins with those."""
    return Queue(rays.start, TRACED)


def header_of(rays: Queue) -> Any:
    return rays.start.cast(HEADER)[0]


def scratch_of(rays: Queue) -> Any:
    """Return the memory that a queue's thread has for traversal."""
    return header_of(rays).scratch


def reproducible_dot(a: Vec3, b: Vec3) -> Any:
    """Return a dot product that rounds alike wherever it is inlined. A cursor would repeat a hit whose t changed."""
    return mul_add(a.x, b.x, mul_add(a.y, b.y, exact_product(a.z, b.z)))


def times(matrix: Matrix, vector: Vec3) -> Vec3:
    return Vec3(*[reproducible_dot(row, vector) for row in matrix])


def transposed_times(matrix: Matrix, vector: Vec3) -> Vec3:
    product: Vec3 = matrix[0] * vector.x + matrix[1] * vector.y + matrix[2] * vector.z
    return product


def precedes(placement: int, primitive: int, other_placement: int, other_primitive: int) -> bool:
    """Return whether one hit comes before another at equal t."""
    return (placement < other_placement) | (placement == other_placement) & (primitive < other_primitive)


def just_past(t: float) -> float:
    """Return how far a search goes on behind its closest hit, so that it notices a face that coincides with that."""
    return t * (1.0 + OVERSHOOT)


def copy_hit(source: View, target: View) -> None:
    """Copy what a search has found so far, between rays or queries."""
    target.t, target.placement, target.primitive = source.t, source.placement, source.primitive
    target.second_t = source.second_t


def occlude(ray: View, t: float, placement: int, primitive: int) -> None:
    """End a search for any hit."""
    ray.t, ray.placement, ray.primitive = -abs(t), placement, primitive


def record_hit(query: View, t: float, placement: int, primitive: int) -> bool:
    """Keep a hit if it is past the cursor and closer than the closest so far. Returns whether it was kept."""
    wins_tie = precedes(query.after_placement, query.after_primitive, placement, primitive)
    is_past = (t > query.t_min) | (t == query.t_min) & wins_tie
    if not is_past or (placement == query.placement) & (primitive == query.primitive) & (t == query.t):
        return False  # a presplit face is in several leaves
    query.second_t = min(query.second_t, max(t, query.t))
    if t < query.t or (t == query.t and precedes(placement, primitive, query.placement, query.primitive)):
        query.t, query.placement, query.primitive = t, placement, primitive
        return True
    return False
