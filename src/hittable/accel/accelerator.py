"""The top-level acceleration structure, and the stages that trace rays through it."""

import copy
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.batch_solids import BatchSolid
from hittable.accel.build.builder import Builder
from hittable.accel.build.bvh import BOX_PADDING
from hittable.accel.build.motions import motion_addresses
from hittable.accel.build.parts import Part, material_of
from hittable.accel.build.structure import Structure, Traversable
from hittable.accel.filters import NO_FILTERS, UNFILTERED, Filters, FilterTable, filter_at
from hittable.accel.intersect import shapes, surfaces
from hittable.accel.layouts import ENTRY_PER_ROW, IN_CSG, MOVED, OVERRIDES, PLACEMENT, StructureKind
from hittable.accel.rays import Search, traced
from hittable.accel.traverse import batch_csg, leaf_batches, packets, shape_bvh, stream
from hittable.accel.traverse.leaf_batches import SINGLES
from hittable.accel.traverse.stream_state import StreamRoot
from hittable.compiler.intrinsics.memory import address_of, allocate, allocated
from hittable.compiler.objects.forms import Form
from hittable.compiler.targets.kernels import kernel
from hittable.errors import InvalidValueError
from hittable.fields.methods import provides
from hittable.geometry.hittable import Hittable
from hittable.geometry.motion import swept_boxes
from hittable.kernel import Vec3
from hittable.runtime.device import CPU, Device
from hittable.runtime.faults import Faults
from hittable.runtime.program import Stage, Stages
from hittable.runtime.queues import Queue, each_item
from hittable.runtime.threads import thread_count
from hittable.scene.contents import NONE
from hittable.scene.flattening import Flattener
from hittable.scene.sites import union

MOST_LISTED = 40
"""Up to about this many shapes are listed: tested by brute force, with a ray in each SIMD lane, which beats a BVH."""

_MOST_BATCHED = 8
"""If a BVH instances more different CSG solids, or forms of shape, each gets too few rays to fill a batch."""


class Accelerator:
    """A snapshot of a hittable, built for ray tracing. Kernels work in a frame whose zero is at `origin`.

    `kinds` has each form of shape, and None for meshes. Rays may have any time from 0 to `shutter`, and they need
    one only if it `has_motion`. `motions` are what the numbers in `host_placements` stand for, whatever the shutter.
    A hit's object id, which `ids` explains, is its surface's `owner` plus the `id_shift` of its host placement.
    """

    def __init__(
        self, hittable: Hittable, threads: int | None = None, device: Device = CPU, shutter: float = 0.0
    ) -> None:
        flattener, self._threads, self.device, self.shutter = Flattener(), thread_count(threads), device, shutter
        self._contents = flattener.contents(hittable)
        self.materials, self.labels, self.ids = flattener.materials.items, flattener.labels.items, flattener.ids
        self.given_materials = tuple(self.materials)  # a render may put marked copies in `materials`
        self._build(None)

    def about(self, origin: NDArray[np.float64]) -> "Accelerator":
        """Return the same snapshot with another origin. It shares the BVHs of meshes and large arrays."""
        return self if np.array_equal(origin, self.origin) else self.rebuilt(origin)

    def rebuilt(self, origin: NDArray[np.float64] | None = None) -> "Accelerator":
        """Return the same snapshot, with the bounds and derived values that its shapes have now."""
        again = copy.copy(self)
        again._build(origin)
        return again

    def _build(self, origin: NDArray[np.float64] | None) -> None:
        builder = Builder(self._threads, self.device, self.shutter)
        try:
            self.root, self._arena = builder.root(self._contents, MOST_LISTED, origin), builder.arena
        except RecursionError:
            raise InvalidValueError("the scene's clipped and CSG solids are nested too deeply") from None
        self.origin, self.host_placements, self.parts = self.root.origin, self.root.placements, self._arena.parts
        self.kinds: list[Form | None] = list(dict.fromkeys(part.form for part in self.parts))
        self.placements, self.motions = self._placements(), self._arena.motions
        self.is_moving = self._arena.are_moving(self.host_placements)
        self.has_motion = bool(self.is_moving.any())
        self._batch_solids: dict[Structure, BatchSolid] = {}
        self._solid_rows: dict[tuple[tuple[Structure, ...], bool], NDArray[Any]] = {}
        self._singles_rows: dict[tuple[Structure, Search], NDArray[Any]] = {}
        self.faults = Faults(self.device)
        self.faults.watch(form for form in self.kinds if form)

    @property
    def nbytes(self) -> int:
        """The number of bytes that it takes besides the hittable's own."""
        arrays = [array for part in self.parts for array in (part.rows, part.entries, *part.memory)]
        arrays += [*self._arena.memory, self.placements, self.host_placements]
        return sum({id(x): x.nbytes for x in arrays if isinstance(x, np.ndarray)}.values())

    @property
    def bounds(self) -> NDArray[np.float64]:
        """The low and high corners of everything, relative to `origin`."""
        structure = self.root
        if structure.listed_bounds is None or structure.is_empty:
            return structure.bounds if structure.listed_bounds is None else structure.listed_bounds
        return union(np.array([structure.bounds, structure.listed_bounds]))

    def is_mesh(self) -> NDArray[np.bool_]:
        """Return whether each placement is a mesh."""
        return np.array([form is None for form in self.kinds], bool)[self.placements["kind"]]  # type: ignore[no-any-return]

    @property
    def has_shading_normals(self) -> bool:
        return any(provides(x.form.cls, "shading_normal_at") if x.form else x.rows["normals"][0] for x in self.parts)

    def swept(self, placement: int, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return bounds on what boxes in a placement's own frame pass through, as that frame is at time 0."""
        number = self.host_placements["motion"][placement]
        return boxes if number == NONE or not self.shutter else swept_boxes(self.motions[number], boxes, self.shutter)

    def material_assignments(self) -> Iterator[tuple[NDArray[np.intp], Part, NDArray[np.int32]]]:
        """Yield each set of placements that differ only by transform, their part, and each member's final material."""
        keys = np.column_stack([self.host_placements[name] for name in ("part", "row", "material", "override")])
        order = np.lexsort(keys.T)
        starts = np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)) + 1
        own_of = functools.cache(lambda part, row: np.array([material_of(member) for member in part.members_at(row)]))
        for placements in np.split(order, starts) if len(keys) else ():
            number, row, material, override = keys[placements[0]].tolist()
            part = self.parts[number]
            own = own_of(part, row)
            yield placements, part, np.where(((own < 0) | override) & (material != NONE), material, own)

    def _placements(self) -> NDArray[Any]:
        host, placements = self.host_placements, allocate(len(self.host_placements), PLACEMENT)

        def of_parts(values: list[int]) -> NDArray[Any]:
            return np.array(values, np.int64)[host["part"]]  # type: ignore[no-any-return]

        placements["kind"] = of_parts([self.kinds.index(part.form) for part in self.parts])
        placements["rows"] = of_parts([self.device.address_of(part.rows) for part in self.parts])
        placements["entries"] = of_parts([self.device.address_of(part.entries) for part in self.parts])
        linear, position = host["matrix"][:, :3, :3], host["matrix"][:, :3, 3] - self.origin
        placements["motion"] = motion_addresses(self._arena, host["motion"])
        moved = (linear != np.identity(3)).any(axis=(1, 2)) | position.any(axis=1) | (placements["motion"] != 0)
        placements["flags"] = (
            MOVED * moved
            | OVERRIDES * (host["override"] & (host["material"] != NONE))
            | ENTRY_PER_ROW * of_parts([len(part.entries) > 1 for part in self.parts])
            | host["flags"]
        )
        placements["material"], placements["owner"] = host["material"], host["owner"]
        placements["position"], placements["local_origin"] = position, host["origin"]
        placements["cap"], placements["slack"] = host["cap"], host["slack"]
        placements["to_world"], placements["to_local"] = linear, np.linalg.inv(linear)
        return placements

    def intersect(
        self, rays: Queue, search: Search, filters: Filters | None = None, passable: FilterTable | None = None
    ) -> Stages:
        """List the stages that trace a queue of rays. If only some shapes can be a cursor, `passable` has those."""
        structure, rays, stages = self.root, traced(rays), Stages()
        lists: dict[tuple[int, bool], list[tuple[int, int]]] = {}
        for item in structure.listed:
            # Two kernels may round a hit differently, so one that may be passed must always be found by the same.
            is_shared = search is Search.NEXT and passable is not None and filter_at(passable, *item) == UNFILTERED
            lists.setdefault((self.placements["kind"][item[0]], is_shared), []).append(item)
        for (kind, is_shared), items in sorted(lists.items()):
            form, listed = self.kinds[kind], allocated(np.array(items, shapes.LISTED), shapes.LISTED)
            assert form
            arguments = rays, listed, len(items), self.placements, self.faults.flags, form
            moves = bool(self.is_moving[listed["placement"]].any())
            for each in (Search.CLOSEST, search) if is_shared else (search,):
                stages.append(Stage(form.title, shapes.intersect_list, *arguments, each, is_shared, moves))
        whole = structure.target.address, (0, 0, 0), np.identity(3), 0, 0, 0, 0
        roots = [] if structure.is_empty else structure.few_instances or [(whole, structure)]
        return stages + [self._traversal(rays, search, filters, instance, inner) for instance, inner in roots]

    def _traversal(
        self, rays: Queue, search: Search, filters: Filters | None, instance: Any, structure: Structure
    ) -> Stage:
        bounds, padding = structure.bounds, np.abs(structure.bounds).max() * BOX_PADDING
        low, high = Vec3(*bounds[:3] - padding), Vec3(*bounds[3:] + padding)
        target, position, to_local, placement, row, _, motion = instance
        rest = low, high, self.faults.flags, motion, bool(self.is_moving[placement:][: len(structure.placements)].any())
        root = shape_bvh.Root(target, position, to_local, placement, row, *rest)
        if structure.kind is StructureKind.OTHER or self.device is not CPU:
            callees = [structure.target.intersect()]
            return Stage("BVH traversal", shape_bvh.traverse_singly, rays, root, search).calling(callees)
        if structure.kind is StructureKind.CSG:
            return Stage("CSG", batch_csg.traverse_solid, rays, root, self._solids([structure], search), search)
        return Stage("BVH traversal", stream.traverse_stream, rays, self._stream_root(root, structure, search, filters))

    def _stream_root(
        self, root: shape_bvh.Root, structure: Structure, search: Search, filters: Filters | None
    ) -> StreamRoot:
        meshes = [x for x in (structure, *structure.instanced) if x.kind is StructureKind.TRIANGLES]
        solids = [x for x in structure.instanced if x.kind is StructureKind.CSG]
        solids = solids if len(solids) <= _MOST_BATCHED else []
        tables = self._solids(solids, search), self._singles(structure, search)
        shared = address_of(root.faults), *map(address_of, tables), *map(len, tables), root.placement
        parts = [
            (_batch_kernel(form, part, search, root.has_motion), part.address, *shared)
            for form, part in structure.bvh_parts
            if form or len(meshes) < len(structure.instanced)
        ]
        return StreamRoot(
            root,
            allocated(np.array(parts, leaf_batches.INTERSECTOR), leaf_batches.INTERSECTOR),
            len(parts),
            structure.instances,
            structure.first_instance,
            has_cursors=search is Search.NEXT,
            is_any=search is Search.ANY,
            gap=packets.widest_gap(structure.bounds, sum(x.node_count for x in {structure, *meshes})),
            filters=filters or NO_FILTERS,
            has_triangles=bool(meshes),
            has_parts=structure.kind is StructureKind.PARTS,
        )

    def _singles(self, structure: Structure, search: Search) -> NDArray[Any]:
        """Return the SINGLES of the shapes that a BVH instances. Their memory lasts as long as the accelerator."""
        if (structure, search) not in self._singles_rows:
            forms = {x.target.address: x.form for x in structure.instanced if x.form}
            kernels = [
                kernel(x.title, leaf_batches.intersect_singles, x, search) for x in list(forms.values())[:_MOST_BATCHED]
            ]
            faults = address_of(self.faults.flags)
            rows = [(x.address, target, faults, k) for k, (x, target) in enumerate(zip(kernels, forms, strict=False))]
            self._singles_rows[structure, search] = allocated(np.array(rows, SINGLES), SINGLES)
        return self._singles_rows[structure, search]

    def _solids(self, structures: list[Structure], search: Search) -> NDArray[Any]:
        """Return a SOLID for each CSG structure. Their memory lasts as long as the accelerator."""
        key = tuple(structures), search is Search.ANY
        if key not in self._solid_rows:
            for structure in set(structures) - self._batch_solids.keys():
                self._batch_solids[structure] = BatchSolid(structure, self.parts, self.faults.flags)
            rows = np.array([self._batch_solids[x].record(key[1]) for x in structures], batch_csg.SOLID)
            self._solid_rows[key] = allocated(rows, batch_csg.SOLID)
        return self._solid_rows[key]

    def surfaces(self, rays: Queue, needs: frozenset[str]) -> Stages:
        """List the stages that fill those SURFACE columns, for the rays of a queue that have hit."""
        if (self.host_placements["flags"] & IN_CSG).any():
            needs |= {"csg"}
        stages = Stages()
        for kind, form in enumerate(self.kinds):
            own, title = np.flatnonzero(self.placements["kind"] == kind), form.title if form else "Mesh"
            # The top level's own shapes come first, and have most of the hits where only a few others move.
            is_first_apart = form is not None and self.is_moving[own].any() and not self.is_moving[own[0]]
            apart = len(own) if len(own) <= surfaces.MOST_SEPARATE else int(is_first_apart)
            for some in filter(len, [*own[:apart, None], own[apart:]]):
                columns = needs | {"time"} if self.is_moving[some].any() else needs
                arguments = self.placements, self.faults.flags, form, columns, len(some) == 1, int(some[0]), kind
                stages.append(each_item(title, traced(rays), surfaces.fill_surface, *arguments))
        return stages


def _batch_kernel(form: Form | None, part: Traversable, search: Search, has_motion: bool) -> int:
    if form is None:
        part.intersect()  # which the batch's kernel calls for each ray
        return kernel("Instance", leaf_batches.intersect_instances, search, has_motion).address
    return kernel(form.title, leaf_batches.intersect_shapes, form, search).address
