"""A set of rays in columns, as kernels see it."""

import enum
from typing import Any

from hittable.accel.layouts import HEADER, HEADER_BYTES, TRACED
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import STRIDE, Columns
from hittable.compiler.intrinsics.memory import Layout, Pointer
from hittable.kernel import Vec3, dot


class Search(enum.Enum):
    CLOSEST = enum.auto()
    ANY = enum.auto()
    """Only makes t negative where something is in the way."""
    NEXT = enum.auto()
    """The closest crossing past each ray's cursor."""


def ray_set(memory: Pointer, layout: Layout = TRACED) -> tuple[Pointer, Columns]:
    """Where the count is, and the columns."""
    return memory.cast(I32), Columns(memory + HEADER_BYTES, layout)


def scratch_of(memory: Pointer) -> Pointer:
    scratch: Pointer = memory.cast(HEADER)[0].scratch
    return scratch


def set_bytes(layout: Layout) -> int:
    return HEADER_BYTES + layout.itemsize * STRIDE


def times(matrix: Any, vector: Vec3) -> Vec3:
    return Vec3(dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector))


def transposed_times(matrix: Any, vector: Vec3) -> Vec3:
    product: Vec3 = matrix[0] * vector.x + matrix[1] * vector.y + matrix[2] * vector.z
    return product
