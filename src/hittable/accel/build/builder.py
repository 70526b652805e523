"""Building acceleration structures from a flattened scene.

Small meshes in one coordinate frame share a BVH, and so do large arrays that overlap. A leaf has up to eight triangles,
up to eight shapes of one form, or one instance.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.csg_structures import clipped_structure, csg_structure
from hittable.accel.build.deforming_bvh import deforming_bvh
from hittable.accel.build.mesh_bvh import mesh_bvh, mesh_record, open_meshes
from hittable.accel.build.motions import motion_addresses, moving_structure
from hittable.accel.build.partition import Partition, finite_union, partitioned, transformed_boxes
from hittable.accel.build.parts import Part, cached, entries_of
from hittable.accel.build.shape_groups import shape_groups, shared_origin
from hittable.accel.build.structure import HOST_PLACEMENT, Arena, Structure
from hittable.accel.intersect import shapes
from hittable.accel.layouts import BVH, CLOSED, INSTANCE, PART, UNSPLIT, StructureKind
from hittable.accel.traverse import nearest, shape_bvh, triangle_bvh
from hittable.compiler.intrinsics.memory import allocate
from hittable.compiler.objects.forms import Form
from hittable.compiler.targets.kernels import Kernel
from hittable.errors import InvalidValueError
from hittable.fields.provenance import is_built_in
from hittable.geometry.mesh.mesh import Mesh
from hittable.runtime.device import Device
from hittable.scene.contents import (
    LARGE_ARRAY,
    ClippedModel,
    Contents,
    GroupModel,
    Member,
    Model,
    MovingModel,
    as_models,
    check_count,
    joined,
    nested,
    unmoved,
)
from hittable.scene.csg_expression import CsgExpression
from hittable.scene.origin import points_of
from hittable.scene.sites import bulk_of, finite_sample

Placed = list[tuple[Structure, NDArray[Any]]]
"""These are the structures that a BVH instances, each with an array of COPY."""

Origin = NDArray[np.float64] | None
"""With None, a BVH chooses its own origin."""

_FEW_INSTANCES, _FEW_MESHES = 16, 4
"""So many instances are traversed as roots, each by its own stage. Stream traversal enters meshes, so needs it less."""

_MOST_MOVING_LISTED = 2
"""Each moving shape that is listed costs every ray a matrix inverse."""


class Builder:
    def __init__(self, threads: int, device: Device, shutter: float) -> None:
        self.threads, self.device = threads, device
        self.arena = Arena(device, shutter)
        self._structures: dict[Model, Structure] = {}
        self._wholes: dict[Contents, Structure] = {}

    def root(self, contents: Contents, most_listed: int, origin: Origin = None) -> Structure:
        contents = as_models(contents, keep_shapes=True)
        return self._shape_bvh(contents.members, contents.copies, most_listed, origin)

    def _operand(self, contents: Contents) -> Structure:
        """Build a CSG operand, with no BVH around it if it is a single model."""
        models = as_models(contents).copies
        if len(models) == 1:
            ((model, copies),) = models.items()
            if copies.tobytes() == unmoved().tobytes() and not isinstance(model, MovingModel):
                return self._model(model)
        return self.root(contents, 0)

    def _model(self, model: Model) -> Structure:
        if model not in self._structures and _is_single(model):
            self._single_shapes([model])
        elif model not in self._structures:
            self._structures[model] = self._built(model)
        return self._structures[model]

    def _built(self, model: Model) -> Structure:
        if isinstance(model, MovingModel):
            return moving_structure(self.arena, self._model(model.inner), model.motion)
        if isinstance(model, GroupModel):
            return self.root(model.whole, 0)
        if isinstance(model, CsgExpression):
            return csg_structure(self.arena, model.steps, [self._operand(operand) for operand in model.operands])
        if isinstance(model, ClippedModel):
            if model.whole not in self._wholes:
                self._wholes[model.whole] = self._operand(model.whole)
            return clipped_structure(self.arena, self._wholes[model.whole], model.points, model.normals)
        if isinstance(model.members[0].leaf, Mesh):
            return self._triangle_bvh(model.members)
        return self._shape_bvh(model.members, {}, 0)

    def _triangle_bvh(self, members: list[Member]) -> Structure:
        leaves, entries = [member.leaf for member in members], entries_of(members, False)
        deforms = self.arena.shutter > 0 and leaves[0]._later_vertices is not None
        bvh = deforming_bvh(leaves[0], self.threads) if deforms else mesh_bvh(leaves, self.threads)
        device, mesh = self.device, mesh_record(bvh.arrays, self.device)
        unsplit, threads = allocate(1, UNSPLIT), self.threads
        memory: list[Any] = [bvh, unsplit, bvh.nodes, bvh.packs, *bvh.arrays.values()]
        part = Part(None, mesh, entries, members, memory)

        def contains() -> Kernel:  # it must not hold the builder, or a cycle would keep the BVH alive
            if deforms and leaves[0]._open_surface:
                raise InvalidValueError("a mesh that has holes cannot both deform and be cut; close it first")
            entries["flags"] |= [CLOSED * leaf._is_closed for leaf in leaves]
            opened = open_meshes(bvh, leaves, threads, device)
            memory.append(opened)
            unsplit[0] = *map(device.address_of, (*bvh.unsplit(), opened)), len(opened)
            device.send(entries)
            device.send(unsplit)
            return device.callee("Mesh", triangle_bvh.contains, bool(len(opened)), deforms)

        arrays = {"nodes": bvh.nodes, "packs": bvh.packs, "mesh": mesh, "entries": entries, "unsplit": unsplit}
        addresses = {name: device.address_of(array) for name, array in arrays.items()}
        addresses |= {"node_changes": bvh.nodes.size // 2, "pack_changes": bvh.packs.size // 2} if deforms else {}
        kernels = {"intersect": self.arena.lazy("Mesh", triangle_bvh.intersect, deforms), "contains": contains}
        kernels["nearest"] = self.arena.lazy("Mesh", nearest.among_triangles)
        (target,), placement = self.arena.add(BVH, kernels | addresses), self.arena.placement(part, bvh.origin)
        kind, nodes = (StructureKind.OTHER, None) if deforms else (StructureKind.TRIANGLES, bvh.nodes)
        return Structure(target, kind, bvh.origin, bvh.bounds, placement, finite_bounds=bvh.bulk, nodes=nodes)

    def _single_shapes(self, models: Sequence[Model]) -> None:
        """Build models of one shape each. They need no BVH, and share a part for each form."""
        models = [model for model in models if model not in self._structures]
        for group in shape_groups([model.members[0] for model in models]):
            origins = group.own_origins()
            moved = group.moved(origins)
            part = moved.part(moved.rows(self.device))
            rows = self.device.address_of(part.rows)
            (target,) = self.arena.add(PART, self._shape_kernels(moved.batch.form) | {"rows": rows})
            for row, (position, origin, box) in enumerate(zip(group.positions, origins, moved.boxes, strict=True)):
                placement = self.arena.placement(part, origin, row)
                fields = target, StructureKind.OTHER, origin, box, placement, row, moved.batch.form
                self._structures[models[position]] = Structure(*fields)

    def _shape_bvh(
        self, members: list[Member], copies: dict[Model, NDArray[Any]], most_listed: int, chosen: Origin = None
    ) -> Structure:
        if members and members[0].size >= LARGE_ARRAY:
            return self._large_arrays(members)
        self._single_shapes(list(dict.fromkeys(filter(_is_single, map(_still, copies)))))
        placed = [(self._model(model), some) for model, some in copies.items()]
        groups = shape_groups(members)
        instance_boxes = [inner.bounds_under(some["matrix"]) for inner, some in placed]
        finite_boxes = [
            boxes if inner.finite_bounds is None else transformed_boxes(finite[None], some["matrix"])
            for (inner, some), boxes in zip(placed, instance_boxes, strict=True)
            if (finite := inner.placed_finite) is not None
        ]
        anchors = (some["matrix"][0, :3] @ (*inner.origin, 1) for inner, some in placed)
        origin = shared_origin(groups, finite_boxes, anchors) if chosen is None else chosen
        if origin.any() and (fixed := [member for member in members if not points_of(member.leaf)]):
            rest = [member for member in members if points_of(member.leaf)]
            return self._shape_bvh(rest, copies | {Model(fixed): unmoved()}, most_listed, chosen)
        sample = _sample_of([*(group.boxes for group in groups), *finite_boxes])
        groups = [group.moved(origin) for group in groups]
        boxes = [group.boxes for group in groups]
        boxes.append(np.concatenate([np.empty((0, 6)), *instance_boxes]) - np.tile(origin, 2))
        counts = [len(some) for _, some in placed]
        can_list = np.repeat(np.array([_is_single(_still(model)) for model in copies], bool), counts)
        moves = np.repeat(np.array([inner.still is not None for inner, _ in placed], bool), counts)
        if np.count_nonzero(moves & can_list) > _MOST_MOVING_LISTED:
            can_list &= ~moves | ~np.isfinite(boxes[-1]).all(axis=1)
        partition = partitioned(boxes, can_list, most_listed, self.threads)
        parts = [group.part(partition.sorted(k, group.rows(self.device))) for k, group in enumerate(groups)]
        structure = self._assembled(parts, placed, partition, origin)
        if partition.unbounded_count:
            structure.finite_bounds = finite_union([*boxes[:-1], *(x - np.tile(origin, 2) for x in finite_boxes)])
        return _with_items(structure, sample)

    def _large_arrays(self, members: list[Member]) -> Structure:
        def make() -> Any:
            groups = shape_groups(members)
            origin, sample = shared_origin(groups, [], []), _sample_of([group.boxes for group in groups])
            groups = [group.moved(origin) for group in groups]
            boxes = [*(group.boxes for group in groups), np.empty((0, 6))]
            partition = partitioned(boxes, np.empty(0, bool), 0, self.threads)
            tables = [
                (group.batch.form, partition.sorted(k, group.rows(self.device)), group.positions, group.batch.tables)
                for k, group in enumerate(groups)
            ]
            return tables, partition._replace(orders=[]), origin, sample

        # The bounds and derived values of a user's class may depend on anything.
        users = shape_groups([member for member in members if not is_built_in(type(member.leaf))])
        version = self.device, [group.snapshot() for group in users]
        tables, partition, origin, sample = cached([member.leaf for member in members], version, make)
        parts = []
        for form, rows, positions, memory in tables:
            own = [members[k] for k in positions]
            parts.append(Part(form, rows, entries_of(own, True), own, memory))
        return _with_items(self._assembled(parts, [], partition, origin), sample)

    def _assembled(
        self, parts: list[Part], placed: Placed, partition: Partition, origin: NDArray[np.float64]
    ) -> Structure:
        """Lay out the BVH record of a partition, with a PART for each form of shape, then one for the instances."""
        check_count(sum(len(some) * len(inner.placements) for inner, some in placed))
        arena, address_of = self.arena, self.device.address_of
        placements = [arena.placement(part, origin) for part in parts]
        placements += [nested(some, inner.placements) for inner, some in placed]
        tables = [(part.form, part.rows) for part in parts]
        if placed:
            tables.append((None, partition.sorted(len(parts), _instances(arena, placed, origin, len(parts)))))
        arena.memory += [partition.nodes, partition.extra_leaves, *(rows for _, rows in tables)]
        records, listed, in_bvh, few_instances, start = [], [], [], [], 0
        for k, (form, rows) in enumerate(tables):
            kernels = self._shape_kernels(form) if form else self._instance_kernels(placed)
            end, count = start + len(rows), len(rows) - partition.listed_counts[k]
            records.append(kernels | {"rows": address_of(rows), "start": start, "end": end, "placement": k})
            start = end
            in_bvh += [(form, k)] if count else []
            listed += [(k, row) if form else rows[["placement", "row"]][row].item() for row in range(count, len(rows))]
            are_meshes = all(inner.kind is StructureKind.TRIANGLES or inner.form for inner, _ in placed)
            if not form and count == partition.unlisted_count <= (_FEW_MESHES if are_meshes else _FEW_INSTANCES):
                by_target = {(inner.target.address, inner.row): inner.still or inner for inner, _ in placed}
                few_instances = [(each, by_target[each["target"], each["row"]]) for each in rows[:count]]
        targets = arena.add(PART, *records)
        record = {
            "intersect": arena.lazy("Group", shape_bvh.intersect, calls=[targets[k].intersect for _, k in in_bvh]),
            "contains": arena.lazy("Group", shape_bvh.contains, calls=[target.contains for target in targets]),
            "nearest": arena.lazy("Group", nearest.among_parts, calls=[target.nearest for target in targets]),
            "nodes": address_of(partition.nodes),
            "parts": targets[0].address if targets else 0,
            "extra_leaves": address_of(partition.extra_leaves),
            "unbounded_count": partition.unbounded_count,
            "extra_count": len(partition.extra_leaves),
        }
        return Structure(
            arena.add(BVH, record)[0],
            StructureKind.OTHER if partition.unbounded_count or partition.nodes is None else StructureKind.PARTS,
            origin,
            partition.bounds,
            joined(placements) if placements else np.empty(0, HOST_PLACEMENT),
            listed=listed,
            bvh_parts=[(form, targets[k]) for form, k in in_bvh],
            listed_bounds=partition.listed_bounds,
            few_instances=few_instances,
            instanced=[inner.still or inner for inner, _ in placed],
            instances=tables[-1][1] if placed else None,
            first_instance=records[-1]["start"] if placed else start,
            nodes=partition.nodes,
            is_empty=not partition.unlisted_count,
        )

    def _shape_kernels(self, form: Form) -> dict[str, Any]:
        return {
            "intersect": self.arena.lazy(form.title, shapes.intersect_leaf, form),
            "contains": self.arena.lazy(form.title, shapes.leaf_contains, form),
            "nearest": self.arena.lazy(form.title, nearest.among_shapes, form),
        }

    def _instance_kernels(self, placed: Placed) -> dict[str, Any]:
        calls = {name: [getattr(inner.target, name) for inner, _ in placed] for name in ("intersect", "contains")}
        enter, has_motion = shape_bvh.enter_instance, any(inner.still for inner, _ in placed)
        kernels = {name: self.arena.lazy("Instance", enter, name, has_motion, calls=calls[name]) for name in calls}
        inner = [structure.target.nearest for structure, _ in placed]
        return kernels | {"nearest": self.arena.lazy("Instance", nearest.in_instance, calls=inner)}


def _sample_of(boxes: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    return finite_sample(np.concatenate([np.empty((0, 6)), *map(finite_sample, boxes)]))


def _with_items(structure: Structure, sample: NDArray[np.float64]) -> Structure:
    """Note a sample of a BVH's boxes, and leave any outliers out of the bounds within which precision matters."""
    structure.item_boxes, finite = sample, structure.placed_finite
    if finite is not None and (bulk := bulk_of(sample, finite)) is not None:
        structure.finite_bounds = bulk - np.tile(structure.origin, 2)
    return structure


def _still(model: Model) -> Model:
    return _still(model.inner) if isinstance(model, MovingModel) else model


def _is_single(model: Model) -> bool:
    return len(model.members) == 1 and not isinstance(model.members[0].leaf, Mesh) and model.members[0].size == 1


def _instances(arena: Arena, placed: Placed, origin: NDArray[np.float64], first_placement: int) -> NDArray[Any]:
    structures, counts = [structure for structure, _ in placed], [len(some) for _, some in placed]
    matrices = joined([some for _, some in placed])["matrix"]

    def for_each(values: list[Any]) -> NDArray[Any]:
        return np.repeat(np.array(values), counts, axis=0)

    instances, sizes = np.zeros(len(matrices), INSTANCE), for_each([len(x.placements) for x in structures])
    instances["target"] = for_each([x.target.address for x in structures])
    instances["kind"] = for_each([x.kind for x in structures])
    instances["motion"] = motion_addresses(arena, for_each([x.motion for x in structures]))
    instances["row"] = for_each([x.row for x in structures])
    instances["placement"] = first_placement + np.cumsum(sizes) - sizes
    anchors = for_each([structure.origin for structure in structures])[:, :, None]
    instances["position"] = (matrices[:, :3, :3] @ anchors)[:, :, 0] + matrices[:, :3, 3] - origin
    instances["to_local"] = np.linalg.inv(matrices[:, :3, :3])
    return instances
