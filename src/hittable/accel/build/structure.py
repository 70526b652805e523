"""The host's description of an acceleration structure, and the arena that owns the memory of all of them."""

import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.bvh import cover
from hittable.accel.build.partition import transformed_boxes
from hittable.accel.build.parts import Part
from hittable.accel.layouts import StructureKind
from hittable.compiler.intrinsics.memory import Layout, allocate
from hittable.compiler.objects.forms import Form
from hittable.compiler.targets.kernels import Kernel
from hittable.geometry.motion import Motion, Motions
from hittable.runtime.device import Device
from hittable.scene.contents import COPY, NONE

_FIELDS = [("part", "i4"), ("row", "i4"), ("origin", "f8", 3), ("flags", "i4"), ("cap", "f8", 4), ("slack", "f8")]
HOST_PLACEMENT = np.dtype([*COPY.descr, *_FIELDS, ("solid", "f4", (3, 3)), ("motion", "i4")])
"""This is a placement in float64. `matrix` applies to rows that are relative to `origin`. `row` is NONE for all.
In a CSG solid, the columns of `solid` are the edges of the box around that, in the rows' frame.
`matrix` is for time 0, and `motion` is the number of the arena's motions in the rows' frame, or NONE."""

_MOST_FITTED = 2**14
"""More instances of one structure than this would take too long to bound tightly."""

Lazy = Callable[..., Kernel]
KERNELS = "intersect", "contains", "nearest"


class Traversable(NamedTuple):
    """A record that begins with its kernels' addresses. Each is compiled and filled in when it is first called for."""

    address: int
    intersect: Lazy
    contains: Lazy
    nearest: Lazy


@dataclass(eq=False)
class Structure:
    """A BVH, a single shape or a CSG node. `bounds` is relative to `origin`; `placements` lead to the frame of that."""

    target: Traversable
    kind: StructureKind
    origin: NDArray[np.float64]
    bounds: NDArray[np.float64]
    placements: NDArray[Any]
    row: int = 0
    form: Form | None = None
    """If it is a single shape, this is its form, and `row` is its place in the target."""
    finite_bounds: NDArray[np.float64] | None = None
    """If `bounds` is infinite, or outliers make it far larger, this bounds the rest, if there is any."""
    item_boxes: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 6)))
    """These are the finite boxes of its shapes and instances, or of many of them, in the frame of `origin`."""
    listed: list[tuple[int, int]] = field(default_factory=list)
    """These are the placement and row of each shape that is left out of the BVH, to be tested by brute force."""
    listed_bounds: NDArray[np.float64] | None = None
    bvh_parts: list[tuple[Form | None, Traversable]] = field(default_factory=list)
    """These are the form and the PART of what is in the BVH. The form is None for its instances."""
    few_instances: list[tuple[Any, "Structure"]] = field(default_factory=list)
    """If the BVH holds only a few instances, these are each INSTANCE and its target, to be traversed as roots."""
    instanced: list["Structure"] = field(default_factory=list)
    """These are the targets of `instances`, which are the rows of a BVH's leaves from `first_instance` on."""
    instances: NDArray[Any] | None = None
    first_instance: int = 0
    operands: list["Structure"] = field(default_factory=list)
    """These are a CSG node's operands, which `operand_rows` lays out."""
    operand_rows: NDArray[Any] | None = None
    nodes: NDArray[np.float32] | None = None
    is_empty: bool = False
    is_cut: bool = False
    """This marks a CSG or clipping node, which has no `nearest` kernel."""
    motion: int = NONE
    """If it moves as a whole, this is the number of the arena's motions, and `still` is it without them."""
    still: "Structure | None" = None

    @property
    def node_count(self) -> int:
        return 0 if self.nodes is None else len(self.nodes)

    def bounds_under(self, matrices: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the bounds of an instance for each matrix. Those of a BVH that is turned come from its upper nodes."""
        is_turned = np.count_nonzero(matrices[:, :3, :3]) > 3 * len(matrices)
        if self.nodes is None or not is_turned or len(matrices) > _MOST_FITTED or not np.isfinite(self.bounds).all():
            return transformed_boxes(self.placed_bounds[None], matrices)
        boxes, starts = cover(self.nodes) + np.tile(self.origin, 2), range(0, len(matrices), 512)  # to save memory
        return np.concatenate([transformed_boxes(boxes, matrices[k : k + 512]) for k in starts])

    @property
    def placed_bounds(self) -> NDArray[np.float64]:
        return self.bounds + np.tile(self.origin, 2)

    @property
    def placed_finite(self) -> NDArray[np.float64] | None:
        """The bounds within which precision matters, in the frame that `origin` is given in."""
        bounds = self.bounds if self.finite_bounds is None and np.isfinite(self.bounds).all() else self.finite_bounds
        return None if bounds is None else bounds + np.tile(self.origin, 2)


class Arena:
    """The owner of all structures' parts, and of the memory that their addresses point to.

    Their bounds cover the time from 0 to `shutter`. If that is 0, kernels see no motion.
    """

    def __init__(self, device: Device, shutter: float) -> None:
        self.device, self.shutter = device, shutter
        self.motions: list[Motions] = []
        self.parts: list[Part] = []
        self.memory: list[Any] = []

    def add(self, layout: Layout, *records: dict[str, Any]) -> list[Traversable]:
        """Lay out records side by side. Each gives its fields by name, with a `Lazy` for each of its `KERNELS`."""
        array, device = allocate(len(records), layout), self.device
        for k, record in enumerate(records):
            for name in record.keys() - KERNELS:
                array[name][k] = record[name]
        self.memory.append(array)

        def link(k: int, name: str, *constants: Hashable) -> Kernel:
            kernel: Kernel = records[k][name](*constants)
            array[name][k] = kernel.address
            device.send(array[k : k + 1])
            return kernel

        links = [[functools.cache(functools.partial(link, k, name)) for name in KERNELS] for k in range(len(records))]
        return [Traversable(device.address_of(array[k:]), *own) for k, own in enumerate(links)]

    def lazy(self, title: str, function: Callable[..., Any], *constants: Hashable, calls: Sequence[Lazy] = ()) -> Lazy:
        """Put off compiling a kernel and those that it `calls`. Whoever needs it may give them all more constants."""
        device = self.device
        return lambda *more: device.callee(title, function, *constants, *more, calls=[each(*more) for each in calls])

    def add_motion(self, motion: Motion, inner: int) -> int:
        """Put a motion around those that have a number, and return the number of them all."""
        self.motions.append((motion, *(() if inner == NONE else self.motions[inner])))
        return len(self.motions) - 1

    def are_moving(self, placements: NDArray[Any]) -> NDArray[np.bool_]:
        """Return whether each HOST_PLACEMENT moves or deforms while the shutter is open."""
        used, which = np.unique(placements["part"], return_inverse=True)
        deforms = np.array([self.parts[number].deforms for number in used], bool)[which]
        return deforms | (placements["motion"] != NONE) & (self.shutter > 0)  # type: ignore[no-any-return]

    def placement(self, part: Part, origin: NDArray[np.float64], row: int = NONE) -> NDArray[Any]:
        if not self.parts or self.parts[-1] is not part:
            self.parts.append(part)
        matrix = np.identity(4)
        matrix[:3, 3] = origin
        copy = matrix, NONE, False, NONE, 0, NONE
        return np.array([(*copy, len(self.parts) - 1, row, origin, 0, 0.0, 0.0, 0.0, NONE)], HOST_PLACEMENT)
