"""A level is something that a query can be handed to: a tree, one shape, or a carved solid. A store holds them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.forms import Form
from hittable.compiler.kernels import Kernel
from hittable.compiler.memory import Layout, address_of, allocated
from hittable.scene.contents import COPY, NONE
from hittable.tracing.parts import Part
from hittable.tracing.walking import Walk

SITE = np.dtype(
    [
        *COPY.descr,
        ("part", "i4"),
        ("row", "i4"),
        ("origin", "f8", 3),
        ("flags", "i4"),
        ("cap", "f8", 4),
        ("slack", "f8"),
    ]
)
"""A part inside a level. `matrix` starts from its rows, which are relative to `origin`. `row` is NONE for all."""


@dataclass(eq=False)
class Level:
    """`box` is relative to `origin`, and `sites` lead to the frame that `origin` is given in."""

    target: int
    walk: Walk
    origin: NDArray[np.float64]
    box: NDArray[np.float64]
    sites: NDArray[Any]
    row: int = 0
    bounded_box: NDArray[np.float64] | None = None
    """Where `box` is infinite: the box of what is not, if there is any."""
    is_one_shape: bool = False
    listed: list[tuple[int, int]] = field(default_factory=list)
    """The site and row of each shape that is left out of the tree, to be tested against many rays at once."""
    listed_box: NDArray[np.float64] | None = None
    tested: list[tuple[Form | None, int]] = field(default_factory=list)
    """The form and the PART of what is in the tree; None for its instances."""
    only_instance: tuple[NDArray[Any], Level] | None = None
    node_count: int = 0
    is_empty: bool = False

    @property
    def placed_box(self) -> NDArray[np.float64]:
        return self.box + np.tile(self.origin, 2)

    @property
    def core(self) -> NDArray[np.float64] | None:
        """Where its precision matters, in the frame that `origin` is given in."""
        box = self.box if np.isfinite(self.box).all() else self.bounded_box
        return None if box is None else box + np.tile(self.origin, 2)


class Store:
    """The parts of all levels, and the memory that their addresses point to."""

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.memory: list[Any] = []
        self._without_inside: list[tuple[NDArray[Any], Sequence[Callable[[], Kernel]]]] = []

    def hold(self, layout: Layout, records: Sequence[dict[str, Any]], insides: Sequence[Callable[[], Kernel]]) -> int:
        """The address of the records. `insides` give their point-query kernels, which few scenes need."""
        array = allocated(np.zeros(len(records), layout), layout)
        for k, record in enumerate(records):
            for name, value in record.items():
                array[name][k] = value
        self.memory.append(array)
        self._without_inside.append((array, insides))
        return address_of(array)

    def allow_point_queries(self) -> None:
        for array, insides in self._without_inside:
            array["inside"] = [make().address for make in insides]
        self._without_inside = []

    def site(self, part: Part, origin: NDArray[np.float64], row: int = NONE) -> NDArray[Any]:
        if not self.parts or self.parts[-1] is not part:
            self.parts.append(part)
        matrix = np.identity(4)
        matrix[:3, 3] = origin
        return np.array([(matrix, NONE, False, NONE, len(self.parts) - 1, row, origin, 0, 0.0, 0.0)], SITE)
