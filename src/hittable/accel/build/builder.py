"""Building flattened contents into levels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.csg_structures import clipped_structure, csg_structure
from hittable.accel.build.mesh_bvh import mesh_bvh, mesh_record
from hittable.accel.build.partition import Partition, finite_union, partitioned, transformed_boxes
from hittable.accel.build.parts import Part, cached, entries_of
from hittable.accel.build.shape_groups import shape_groups, shared_origin
from hittable.accel.build.structure import HOST_PLACEMENT, Arena, Structure, Traversable, walks_of
from hittable.accel.intersect import shapes, triangles
from hittable.accel.layouts import BVH, CLOSED, INSTANCE, PART, UNSPLIT
from hittable.accel.traverse import point_queries, shape_bvh
from hittable.accel.traverse.shape_bvh import BvhKind
from hittable.compiler.intrinsics.memory import allocate
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import Form
from hittable.compiler.targets.kernels import Kernel
from hittable.geometry.mesh.mesh import Mesh
from hittable.runtime.device import CPU, Device
from hittable.scene.contents import (
    LARGE_ARRAY,
    ClippedModel,
    Contents,
    Member,
    Model,
    as_models,
    check_count,
    joined,
    nested,
    unmoved,
)
from hittable.scene.csg_expression import CsgExpression
from hittable.scene.origin import points_of

Placed = list[tuple[Structure, NDArray[Any]]]
"""Levels, each with its copies."""

_FEW_INSTANCES = 16


class Builder:
    def __init__(self, threads: int, device: Device) -> None:
        self.threads, self.device = threads, device
        self.arena = Arena(device)
        self._structures: dict[Model, Structure] = {}

    def root(self, contents: Contents, most_listed: int) -> Structure:
        contents = as_models(contents, keep_shapes=True)
        return self._mixed(contents.members, contents.copies, most_listed)

    def _operand(self, contents: Contents) -> Structure:
        """With no tree around it, where it is one thing."""
        models = as_models(contents).copies
        if len(models) == 1:
            ((model, copies),) = models.items()
            if copies.tobytes() == unmoved().tobytes():
                return self._model(model)
        return self.root(contents, 0)

    def _model(self, model: Model) -> Structure:
        if _is_single(model):
            self._single_shapes([model])
        elif model not in self._structures:
            self._structures[model] = self._built(model)
        return self._structures[model]

    def _built(self, model: Model) -> Structure:
        if isinstance(model, CsgExpression):
            return csg_structure(self.arena, model.steps, [self._operand(operand) for operand in model.operands])
        if isinstance(model, ClippedModel):
            return clipped_structure(self.arena, self._operand(model.whole), model.point, model.normal)
        if isinstance(model.members[0].leaf, Mesh):
            return self._meshes(model.members)
        return self._mixed(model.members, {}, 0)

    def _meshes(self, members: list[Member]) -> Structure:
        tree, entries = mesh_bvh([member.leaf for member in members], self.threads), entries_of(members, False)
        device, mesh = self.device, mesh_record(tree.arrays, self.device)
        unsplit = allocate(1, UNSPLIT)
        part = Part(None, mesh, entries, members, [tree, unsplit, tree.nodes, tree.packs, *tree.arrays.values()])

        def contains() -> Kernel:
            entries["flags"] |= [CLOSED * member.leaf._is_closed for member in members]
            unsplit[0] = tuple(map(device.address_of, tree.unsplit()))
            device.send(entries)
            device.send(unsplit)
            return device.callee("Mesh", point_queries.in_meshes)

        arrays = {"nodes": tree.nodes, "packs": tree.packs, "mesh": mesh, "entries": entries, "unsplit": unsplit}
        addresses = {name: device.address_of(array) for name, array in arrays.items()}
        (target,) = self.arena.add(
            BVH, {"intersect": device.callee("Mesh", triangles.intersect), "contains": contains, **addresses}
        )
        return Structure(
            target,
            BvhKind.TRIANGLES,
            tree.origin,
            tree.bounds,
            self.arena.placement(part, tree.origin),
            node_count=len(tree.nodes),
        )

    def _single_shapes(self, models: Sequence[Model]) -> None:
        """Instances of single shapes need no trees, and share a part for each form."""
        models = [model for model in models if model not in self._structures]
        for group in shape_groups([model.members[0] for model in models]):
            origins = group.own_origins()
            moved = group.moved(origins)
            part = moved.part(moved.rows(self.device))
            (target,) = self.arena.add(PART, self._record_of(part, is_walked=True))
            for row, position in enumerate(group.positions):
                placement = self.arena.placement(part, origins[row], row)
                structure = Structure(
                    target, BvhKind.OTHER, origins[row], moved.boxes[row], placement, row, is_one_shape=True
                )
                self._structures[models[position]] = structure

    def _mixed(self, members: list[Member], copies: dict[Model, NDArray[Any]], most_listed: int) -> Structure:
        if members and members[0].size >= LARGE_ARRAY:
            return self._large_arrays(members)
        self._single_shapes([model for model in copies if _is_single(model)])
        placed = [(self._model(model), some) for model, some in copies.items()]
        groups = shape_groups(members)
        instance_boxes = [transformed_boxes(structure.placed_bounds, some["matrix"]) for structure, some in placed]
        finite_boxes = [
            boxes if np.isfinite(structure.bounds).all() else transformed_boxes(placed_finite_bounds, some["matrix"])
            for (structure, some), boxes in zip(placed, instance_boxes, strict=True)
            if (placed_finite_bounds := structure.placed_finite_bounds) is not None
        ]
        origin = shared_origin(
            groups, finite_boxes, (some["matrix"][0, :3] @ (*structure.origin, 1) for structure, some in placed)
        )
        if origin.any() and (fixed := [member for member in members if not points_of(member.leaf)]):
            rest = [member for member in members if points_of(member.leaf)]
            return self._mixed(rest, copies | {Model(fixed): unmoved()}, most_listed)
        groups = [group.moved(origin) for group in groups]
        boxes = [group.boxes for group in groups]
        boxes.append(np.concatenate([np.empty((0, 6)), *instance_boxes]) - np.tile(origin, 2))
        can_list = np.repeat([structure.is_one_shape for structure, _ in placed], [len(some) for _, some in placed])
        partition = partitioned(boxes, can_list.astype(bool), most_listed, self.threads)
        parts = [group.part(partition.sorted(k, group.rows(self.device))) for k, group in enumerate(groups)]
        structure = self._assembled(
            parts, placed, partition, origin, is_walked=not most_listed or self.device is not CPU
        )
        if partition.unbounded_count:
            structure.finite_bounds = finite_union(
                [*boxes[:-1], *(placed_finite_bounds - np.tile(origin, 2) for placed_finite_bounds in finite_boxes)]
            )
        return structure

    def _large_arrays(self, members: list[Member]) -> Structure:
        def make() -> Any:
            groups = shape_groups(members)
            origin = shared_origin(groups, [], [])
            groups = [group.moved(origin) for group in groups]
            boxes = [*(group.boxes for group in groups), np.empty((0, 6))]
            partition = partitioned(boxes, np.empty(0, bool), 0, self.threads)
            tables = [
                (group.batch.form, partition.sorted(k, group.rows(self.device)), group.positions, group.batch.tables)
                for k, group in enumerate(groups)
            ]
            return tables, partition._replace(orders=[]), origin

        # The address of a shape's code stands for all that its bounds may depend on.
        firsts = [member.leaf._row(0) for member in members]
        version = self.device, *[(self._leaf_test(Batch.of([first]).form).address, first.bounds()) for first in firsts]
        tables, partition, origin = cached([member.leaf for member in members], version, make)
        parts = []
        for form, rows, positions, memory in tables:
            own = [members[k] for k in positions]
            parts.append(Part(form, rows, entries_of(own, True), own, memory))
        return self._assembled(parts, [], partition, origin, is_walked=True)

    def _assembled(
        self, parts: list[Part], placed: Placed, partition: Partition, origin: NDArray[np.float64], is_walked: bool
    ) -> Structure:
        check_count(sum(len(some) * len(structure.placements) for structure, some in placed))
        placements = [self.arena.placement(part, origin) for part in parts] + [
            nested(some, x.placements) for x, some in placed
        ]
        is_walked |= partition.unbounded_count > 0
        records, listed, start, few_instances, device = [], [], 0, [], self.device
        tested: list[tuple[Form | None, int]] = []
        for k, part in enumerate(parts):
            end, in_bvh = start + len(part.rows), len(part.rows) - partition.listed_counts[k]
            tested += [(part.form, k)] if in_bvh else []
            records.append(
                self._record_of(part, in_bvh > 0 and is_walked) | {"start": start, "end": end, "placement": k}
            )
            listed += [(k, row) for row in range(in_bvh, len(part.rows))]
            start = end
        if placed:
            instances = partition.sorted(len(parts), _instances(placed, origin, len(parts)))
            self.arena.memory.append(instances)
            in_bvh = len(instances) - partition.listed_counts[-1]
            listed += instances[["placement", "row"]][in_bvh:].tolist()
            if in_bvh == partition.unlisted_count <= _FEW_INSTANCES:
                structures = {(structure.target.address, structure.row): structure for structure, _ in placed}
                few_instances = [(each, structures[each["target"], each["row"]]) for each in instances[:in_bvh]]
            targets = [structure.target for structure, _ in placed]
            record = self._record_of_instances(instances, targets, in_bvh > 0)
            records.append(record | {"start": start, "end": start + len(instances)})
            tested += [(None, len(parts))] if in_bvh else []
        self.arena.memory += [partition.nodes, partition.extra_leaves]
        targets = self.arena.add(PART, *records)
        tree = {
            "intersect": device.callee("Group", shape_bvh.intersect, calls=walks_of(targets)) if is_walked else None,
            "contains": self.arena.inside_test("Group", point_queries.in_bvh, of=targets),
            "nodes": device.address_of(partition.nodes),
            "parts": targets[0].address if targets else 0,
            "extra_leaves": device.address_of(partition.extra_leaves),
            "unbounded_count": partition.unbounded_count,
            "extra_count": len(partition.extra_leaves),
        }
        return Structure(
            self.arena.add(BVH, tree)[0],
            BvhKind.OTHER if partition.unbounded_count or partition.nodes is None else BvhKind.PARTS,
            origin,
            partition.bounds,
            joined(placements) if placements else np.empty(0, HOST_PLACEMENT),
            listed=listed,
            tested=[(form, targets[k].address) for form, k in tested],
            listed_bounds=partition.listed_bounds,
            few_instances=few_instances,
            node_count=0 if partition.nodes is None else len(partition.nodes),
            is_empty=not partition.unlisted_count,
        )

    def _leaf_test(self, form: Form) -> Kernel:
        return self.device.callee(form.title, shapes.intersect_leaf, form)

    def _record_of(self, part: Part, is_walked: bool) -> dict[str, Any]:
        assert part.form
        return {
            "intersect": self._leaf_test(part.form) if is_walked else None,
            "contains": self.arena.inside_test(part.form.title, point_queries.in_shapes, part.form),
            "rows": self.device.address_of(part.rows),
        }

    def _record_of_instances(
        self, instances: NDArray[Any], targets: list[Traversable], is_walked: bool
    ) -> dict[str, Any]:
        enter = "Instance", shape_bvh.enter_instance
        return {
            "intersect": self.device.callee(*enter, "intersect", calls=walks_of(targets)) if is_walked else None,
            "contains": self.arena.inside_test(*enter, "contains", of=targets),
            "rows": self.device.address_of(instances),
        }


def _is_single(model: Model) -> bool:
    return len(model.members) == 1 and not isinstance(model.members[0].leaf, Mesh) and model.members[0].size == 1


def _instances(placed: Placed, origin: NDArray[np.float64], first_placement: int) -> NDArray[Any]:
    structures, counts = [structure for structure, _ in placed], [len(some) for _, some in placed]
    matrices = joined([some for _, some in placed])["matrix"]

    def for_each(values: list[Any]) -> NDArray[Any]:
        return np.repeat(np.array(values), counts, axis=0)

    instances, sizes = (
        np.zeros(len(matrices), INSTANCE),
        for_each([len(structure.placements) for structure in structures]),
    )
    instances["target"], instances["row"] = (
        for_each([x.target.address for x in structures]),
        for_each([x.row for x in structures]),
    )
    instances["placement"] = first_placement + np.cumsum(sizes) - sizes
    anchors = for_each([structure.origin for structure in structures])[:, :, None]
    instances["position"] = (matrices[:, :3, :3] @ anchors)[:, :, 0] + matrices[:, :3, 3] - origin
    instances["to_local"] = np.linalg.inv(matrices[:, :3, :3])
    return instances
