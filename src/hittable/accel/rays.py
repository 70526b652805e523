"""A set of rays in columns, as kernels see it."""

import enum
from typing import Any

from hittable.accel.layouts import HEADER, TRACED
from hittable.compiler.intrinsics.memory import Pointer
from hittable.kernel import Vec3, dot
from hittable.runtime.queues import Queue


class Search(enum.Enum):
    CLOSEST = enum.auto()
    ANY = enum.auto()
    """Only makes t negative where something is in the way."""
    NEXT = enum.auto()
    """The closest crossing past each ray's cursor."""


def traced(rays: Queue) -> Queue:
    """View a queue as only its TRACED columns, so that one kernel serves every queue that begins with those."""
    return Queue(rays.start, TRACED)


def scratch_of(memory: Pointer) -> Pointer:
    scratch: Pointer = memory.cast(HEADER)[0].scratch
    return scratch


def times(matrix: Any, vector: Vec3) -> Vec3:
    return Vec3(dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector))


def transposed_times(matrix: Any, vector: Vec3) -> Vec3:
    product: Vec3 = matrix[0] * vector.x + matrix[1] * vector.y + matrix[2] * vector.z
    return product
