"""A set of rays in columns, as kernels see it."""

import enum

from hittable.accel.layouts import TRACED
from hittable.compiler.intrinsics.memory import View
from hittable.compiler.targets.parameters import Matrix
from hittable.kernel import Vec3, dot
from hittable.runtime.queues import Queue

HitKey = tuple[float, int, int]
"""A hit's t, placement and primitive. Hits are ordered by these, so one also serves as a cursor."""


class Search(enum.Enum):
    CLOSEST = enum.auto()
    ANY = enum.auto()
    """Only makes t negative where something is in the way."""
    NEXT = enum.auto()
    """The closest crossing past each ray's cursor."""


def traced(rays: Queue) -> Queue:
    """View a queue as only its TRACED columns, so that one kernel serves every queue that begins with those."""
    return Queue(rays.start, TRACED)


def times(matrix: Matrix, vector: Vec3) -> Vec3:
    return Vec3(dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector))


def transposed_times(matrix: Matrix, vector: Vec3) -> Vec3:
    product: Vec3 = matrix[0] * vector.x + matrix[1] * vector.y + matrix[2] * vector.z
    return product


def precedes(placement: int, primitive: int, other_placement: int, other_primitive: int) -> bool:
    """The order of crossings at equal t."""
    return (placement < other_placement) | (placement == other_placement) & (primitive < other_primitive)


def record_hit(query: View, t: float, placement: int, primitive: int) -> bool:
    """Keep a crossing if it is past the cursor and before the best so far."""
    wins_tie = precedes(query.after_placement, query.after_primitive, placement, primitive)
    is_past = (t > query.t_min) | (t == query.t_min) & wins_tie
    if is_past and (t < query.t or (t == query.t and precedes(placement, primitive, query.placement, query.primitive))):
        query.t, query.placement, query.primitive = t, placement, primitive
        return True
    return False
