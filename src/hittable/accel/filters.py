"""Intersection filters, which decide during traversal whether a hit counts, as an alpha test does."""

from typing import Annotated, Any

import numpy as np

from hittable.accel.layouts import RAY
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.memory import layout
from hittable.compiler.targets.parameters import Array, HostOnly, Struct
from hittable.runtime.program import STEP, Program
from hittable.runtime.queues import Queue

UNFILTERED = -1

CANDIDATE = layout(ray=RAY, filter="i4", alpha="f4", number="i4")
"""A candidate is a ray in world space with a hit that is yet to be filtered. `number` says which ray it is."""

CANDIDATES = Queue(0, CANDIDATE)
"""A filter's stage takes this queue, and sets `alpha` for the items that have its number in `filter`."""


_RANGE = np.dtype(("i4", 2))
"""A range is a start and a step. A primitive's filter is at the start plus the step times its number."""


class FilterTable(Struct):
    """The number of each primitive's filter, or UNFILTERED. `ranges` has a row for each placement."""

    ranges: Annotated[Array, _RANGE]
    numbers: Annotated[Array, I32]


def filter_at(table: FilterTable, placement: int, primitive: int) -> Any:
    """Return the number of a primitive's filter. It runs on the host too."""
    start, step = table.ranges[placement]
    return table.numbers[start + step * primitive]


class Filters(Struct):
    """A table of filters, and the `steps` of the program that runs them all, if any is on a mesh.

    A search may skip a hit whose alpha is 0. One for any hit may report MISS in place of a hit whose alpha is 1.
    Only stream traversal of triangles does either, so the caller must still test the hits that it is given.
    """

    table: FilterTable
    steps: Annotated[Array, STEP]
    count: int
    program: HostOnly[Program | None]

    @classmethod
    def of(cls, table: FilterTable, program: Program | None) -> "Filters":
        return cls(table, program.steps, len(program.steps), program) if program else cls(table, None, 0, None)


NO_FILTERS = Filters.of(FilterTable(None, None), None)
