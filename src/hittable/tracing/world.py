"""A snapshot of a hittable, ready for compiled tracing."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.forms import Form
from hittable.compiler.kernels import kernel
from hittable.compiler.memory import address_of, allocate
from hittable.geometry.hittable import Hittable
from hittable.scene.contents import NONE, Flattener
from hittable.tracing import shape_tests, surfaces, walking
from hittable.tracing.bvh import BOX_PADDING
from hittable.tracing.faults import Faults
from hittable.tracing.layouts import ENTRY_PER_ROW, INVERTED, MOVED, OVERRIDES, PLACEMENT
from hittable.tracing.levels import Builder
from hittable.tracing.program import Program
from hittable.tracing.rays import Search

MOST_LISTED = 40
"""Up to about this many shapes, testing each against many rays at once beats walking a tree with each ray."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class World:
    """Kernels work in a frame whose zero is at `origin`. `kinds` has each form of shape, and None for meshes."""

    def __init__(self, hittable: Hittable, threads: int | None = None) -> None:
        flattener, self._builder = Flattener(), Builder(threads or core_count())
        self._level = self._builder.level(flattener.contents(hittable), MOST_LISTED)
        self.materials, self.objects = flattener.materials.items, flattener.objects.items
        self.origin, self.sites, self.parts = self._level.origin, self._level.sites, self._builder.parts
        self.kinds: list[Form | None] = list(dict.fromkeys(part.form for part in self.parts))
        self.placements = self._placements()
        self.faults = Faults()
        self.faults.watch(form for form in self.kinds if form)

    @property
    def nbytes(self) -> int:
        """The memory that it takes besides the hittable's own."""
        arrays = [array for part in self.parts for array in (part.rows, part.entries, *part.memory)]
        arrays += [*self._builder.memory, self.placements, self.sites]
        return sum({id(x): x.nbytes for x in arrays if isinstance(x, np.ndarray)}.values())

    def has_smooth_meshes(self) -> bool:
        return any(part.form is None and part.rows["normals"][0] for part in self.parts)

    def _placements(self) -> NDArray[Any]:
        sites, placements = self.sites, allocate(len(self.sites), PLACEMENT)

        def of_parts(values: list[int]) -> NDArray[Any]:
            return np.array(values, np.int64)[sites["part"]]  # type: ignore[no-any-return]

        placements["kind"] = of_parts([self.kinds.index(part.form) for part in self.parts])
        placements["rows"] = of_parts([address_of(part.rows) for part in self.parts])
        placements["entries"] = of_parts([address_of(part.entries) for part in self.parts])
        linear, position = sites["matrix"][:, :3, :3], sites["matrix"][:, :3, 3] - self.origin
        moved = (linear != np.identity(3)).any(axis=(1, 2)) | position.any(axis=1)
        placements["flags"] = (
            MOVED * moved
            | OVERRIDES * (sites["override"] & (sites["material"] != NONE))
            | ENTRY_PER_ROW * of_parts([len(part.entries) > 1 for part in self.parts])
            | INVERTED * sites["inverted"]
        )
        placements["material"], placements["owner"] = sites["material"], sites["owner"]
        placements["position"], placements["local_origin"] = position, sites["origin"]
        placements["to_world"], placements["to_local"] = linear, np.linalg.inv(linear)
        return placements

    def add_tracing(self, program: Program, search: Search, offset: int = 0) -> None:
        """Add the stages that trace the set of rays at `offset`."""
        level, faults = self._level, self.faults.address
        for kind, form in enumerate(self.kinds):
            if form and (items := [item for item in level.listed if self.placements["kind"][item[0]] == kind]):
                job = program.hold(items, shape_tests.LISTED), len(items), address_of(self.placements), faults
                stage = kernel(form.title, shape_tests.trace_list, form, search)
                program.add(stage, program.hold([job], shape_tests.LIST), offset)
        if level.is_empty:
            return
        instance: Any = level.target, (0, 0, 0), np.identity(3), 0, 0
        if level.only_instance:
            (instance,), level = level.only_instance
        padding = np.abs(level.box).max() * BOX_PADDING
        root = instance, level.box[:3] - padding, level.box[3:] + padding, faults
        stage = kernel("the tree walk", walking.trace_tree, level.walk, search)
        program.add(stage, program.hold([root], walking.ROOT), offset)

    def add_describing(self, program: Program, needs: frozenset[str], offset: int = 0) -> None:
        """Add the stages that fill those columns of SURFACE."""
        for kind, form in enumerate(self.kinds):
            job = program.hold([(address_of(self.placements), self.faults.address, kind)], surfaces.DESCRIBING)
            program.add(kernel(form.title if form else "Mesh", surfaces.describe, form, needs), job, offset)
