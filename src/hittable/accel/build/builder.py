"""Building flattened contents into levels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.build.csg_structures import combination_level, cut_level
from hittable.accel.build.mesh_bvh import mesh_record, mesh_tree
from hittable.accel.build.partition import Arrangement, arrange, box_around, moved_boxes
from hittable.accel.build.parts import Part, entries_of, kept
from hittable.accel.build.shape_groups import shape_groups, shared_origin
from hittable.accel.build.structure import SITE, Level, Store, Target, walks_of
from hittable.accel.intersect import shapes, triangles
from hittable.accel.layouts import CLOSED, INSTANCE, PART, TREE, UNCUT
from hittable.accel.traverse import point_queries, shape_bvh
from hittable.accel.traverse.shape_bvh import Walk
from hittable.compiler.intrinsics.memory import allocate
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import Form
from hittable.compiler.targets.kernels import Kernel
from hittable.geometry.mesh.mesh import Mesh
from hittable.runtime.device import CPU, Device
from hittable.scene.contents import (
    LARGE_ARRAY,
    Contents,
    Cut,
    Member,
    Model,
    as_models,
    check_count,
    joined,
    nested,
    unmoved,
)
from hittable.scene.expressions import Expression
from hittable.scene.origin import points_of

Placed = list[tuple[Level, NDArray[Any]]]
"""Levels, each with its copies."""

_FEW_INSTANCES = 16


class Builder:
    def __init__(self, threads: int, device: Device) -> None:
        self.threads, self.device = threads, device
        self.store = Store(device)
        self._levels: dict[Model, Level] = {}

    def root(self, contents: Contents, most_listed: int) -> Level:
        contents = as_models(contents, keep_shapes=True)
        return self._mixed(contents.members, contents.copies, most_listed)

    def _operand(self, contents: Contents) -> Level:
        """With no tree around it, where it is one thing."""
        models = as_models(contents).copies
        if len(models) == 1:
            ((model, copies),) = models.items()
            if copies.tobytes() == unmoved().tobytes():
                return self._model(model)
        return self.root(contents, 0)

    def _model(self, model: Model) -> Level:
        if _is_single(model):
            self._single_shapes([model])
        elif model not in self._levels:
            self._levels[model] = self._built(model)
        return self._levels[model]

    def _built(self, model: Model) -> Level:
        if isinstance(model, Expression):
            return combination_level(self.store, model.steps, [self._operand(operand) for operand in model.operands])
        if isinstance(model, Cut):
            return cut_level(self.store, self._operand(model.whole), model.point, model.normal)
        if isinstance(model.members[0].leaf, Mesh):
            return self._meshes(model.members)
        return self._mixed(model.members, {}, 0)

    def _meshes(self, members: list[Member]) -> Level:
        tree, entries = mesh_tree([member.leaf for member in members], self.threads), entries_of(members, False)
        device, mesh = self.device, mesh_record(tree.arrays, self.device)
        uncut = allocate(1, UNCUT)
        part = Part(None, mesh, entries, members, [tree, uncut, tree.nodes, tree.packs, *tree.arrays.values()])

        def inside() -> Kernel:
            entries["flags"] |= [CLOSED * member.leaf._is_closed for member in members]
            uncut[0] = tuple(map(device.address_of, tree.uncut()))
            device.send(entries)
            device.send(uncut)
            return device.callee("Mesh", point_queries.in_meshes)

        arrays = {"nodes": tree.nodes, "packs": tree.packs, "mesh": mesh, "entries": entries, "uncut": uncut}
        addresses = {name: device.address_of(array) for name, array in arrays.items()}
        (target,) = self.store.hold(
            TREE, {"walk": device.callee("Mesh", triangles.walk), "inside": inside, **addresses}
        )
        return Level(
            target,
            Walk.TRIANGLES,
            tree.origin,
            tree.box,
            self.store.site(part, tree.origin),
            node_count=len(tree.nodes),
        )

    def _single_shapes(self, models: Sequence[Model]) -> None:
        """Instances of single shapes need no trees, and share a part for each form."""
        models = [model for model in models if model not in self._levels]
        for group in shape_groups([model.members[0] for model in models]):
            origins = group.own_origins()
            moved = group.moved(origins)
            part = moved.part(moved.rows(self.device))
            (target,) = self.store.hold(PART, self._record_of(part, is_walked=True))
            for row, position in enumerate(group.positions):
                site = self.store.site(part, origins[row], row)
                level = Level(target, Walk.OTHER, origins[row], moved.boxes[row], site, row, is_one_shape=True)
                self._levels[models[position]] = level

    def _mixed(self, members: list[Member], copies: dict[Model, NDArray[Any]], most_listed: int) -> Level:
        if members and members[0].size >= LARGE_ARRAY:
            return self._large_arrays(members)
        self._single_shapes([model for model in copies if _is_single(model)])
        placed = [(self._model(model), some) for model, some in copies.items()]
        groups = shape_groups(members)
        instance_boxes = [moved_boxes(level.placed_box, some["matrix"]) for level, some in placed]
        cores = [
            boxes if np.isfinite(level.box).all() else moved_boxes(core, some["matrix"])
            for (level, some), boxes in zip(placed, instance_boxes, strict=True)
            if (core := level.core) is not None
        ]
        origin = shared_origin(groups, cores, (some["matrix"][0, :3] @ (*level.origin, 1) for level, some in placed))
        if origin.any() and (fixed := [member for member in members if not points_of(member.leaf)]):
            rest = [member for member in members if points_of(member.leaf)]
            return self._mixed(rest, copies | {Model(fixed): unmoved()}, most_listed)
        groups = [group.moved(origin) for group in groups]
        boxes = [group.boxes for group in groups]
        boxes.append(np.concatenate([np.empty((0, 6)), *instance_boxes]) - np.tile(origin, 2))
        can_list = np.repeat([level.is_one_shape for level, _ in placed], [len(some) for _, some in placed])
        arrangement = arrange(boxes, can_list.astype(bool), most_listed, self.threads)
        parts = [group.part(arrangement.sorted(k, group.rows(self.device))) for k, group in enumerate(groups)]
        level = self._assembled(parts, placed, arrangement, origin, is_walked=not most_listed or self.device is not CPU)
        if arrangement.unbounded_count:
            level.bounded_box = box_around([*boxes[:-1], *(core - np.tile(origin, 2) for core in cores)])
        return level

    def _large_arrays(self, members: list[Member]) -> Level:
        def make() -> Any:
            groups = shape_groups(members)
            origin = shared_origin(groups, [], [])
            groups = [group.moved(origin) for group in groups]
            boxes = [*(group.boxes for group in groups), np.empty((0, 6))]
            arrangement = arrange(boxes, np.empty(0, bool), 0, self.threads)
            tables = [
                (group.batch.form, arrangement.sorted(k, group.rows(self.device)), group.positions, group.batch.tables)
                for k, group in enumerate(groups)
            ]
            return tables, arrangement._replace(orders=[]), origin

        # The address of a shape's code stands for all that its bounds may depend on.
        firsts = [member.leaf._row(0) for member in members]
        version = self.device, *[(self._leaf_test(Batch.of([first]).form).address, first.bounds()) for first in firsts]
        tables, arrangement, origin = kept([member.leaf for member in members], version, make)
        parts = []
        for form, rows, positions, memory in tables:
            own = [members[k] for k in positions]
            parts.append(Part(form, rows, entries_of(own, True), own, memory))
        return self._assembled(parts, [], arrangement, origin, is_walked=True)

    def _assembled(
        self, parts: list[Part], placed: Placed, arrangement: Arrangement, origin: NDArray[np.float64], is_walked: bool
    ) -> Level:
        check_count(sum(len(some) * len(level.sites) for level, some in placed))
        sites = [self.store.site(part, origin) for part in parts] + [nested(some, x.sites) for x, some in placed]
        is_walked |= arrangement.unbounded_count > 0
        records, listed, start, few_instances, device = [], [], 0, [], self.device
        tested: list[tuple[Form | None, int]] = []
        for k, part in enumerate(parts):
            end, in_tree = start + len(part.rows), len(part.rows) - arrangement.listed_counts[k]
            tested += [(part.form, k)] if in_tree else []
            records.append(
                self._record_of(part, in_tree > 0 and is_walked) | {"start": start, "end": end, "placement": k}
            )
            listed += [(k, row) for row in range(in_tree, len(part.rows))]
            start = end
        if placed:
            instances = arrangement.sorted(len(parts), _instances(placed, origin, len(parts)))
            self.store.memory.append(instances)
            in_tree = len(instances) - arrangement.listed_counts[-1]
            listed += instances[["placement", "row"]][in_tree:].tolist()
            if in_tree == arrangement.unlisted_count <= _FEW_INSTANCES:
                levels = {(level.target.address, level.row): level for level, _ in placed}
                few_instances = [(each, levels[each["target"], each["row"]]) for each in instances[:in_tree]]
            targets = [level.target for level, _ in placed]
            record = self._record_of_instances(instances, targets, in_tree > 0)
            records.append(record | {"start": start, "end": start + len(instances)})
            tested += [(None, len(parts))] if in_tree else []
        self.store.memory += [arrangement.nodes, arrangement.loose]
        targets = self.store.hold(PART, *records)
        tree = {
            "walk": device.callee("Group", shape_bvh.walk, calls=walks_of(targets)) if is_walked else None,
            "inside": self.store.inside_test("Group", point_queries.in_tree, of=targets),
            "nodes": device.address_of(arrangement.nodes),
            "parts": targets[0].address if targets else 0,
            "loose": device.address_of(arrangement.loose),
            "unbounded_count": arrangement.unbounded_count,
            "loose_count": len(arrangement.loose),
        }
        return Level(
            self.store.hold(TREE, tree)[0],
            Walk.OTHER if arrangement.unbounded_count or arrangement.nodes is None else Walk.PARTS,
            origin,
            arrangement.box,
            joined(sites) if sites else np.empty(0, SITE),
            listed=listed,
            tested=[(form, targets[k].address) for form, k in tested],
            listed_box=arrangement.listed_box,
            few_instances=few_instances,
            node_count=0 if arrangement.nodes is None else len(arrangement.nodes),
            is_empty=not arrangement.unlisted_count,
        )

    def _leaf_test(self, form: Form) -> Kernel:
        return self.device.callee(form.title, shapes.test_leaf, form)

    def _record_of(self, part: Part, is_walked: bool) -> dict[str, Any]:
        assert part.form
        return {
            "walk": self._leaf_test(part.form) if is_walked else None,
            "inside": self.store.inside_test(part.form.title, point_queries.in_shapes, part.form),
            "rows": self.device.address_of(part.rows),
        }

    def _record_of_instances(self, instances: NDArray[Any], targets: list[Target], is_walked: bool) -> dict[str, Any]:
        enter = "Instance", shape_bvh.enter_instance
        return {
            "walk": self.device.callee(*enter, "walk", calls=walks_of(targets)) if is_walked else None,
            "inside": self.store.inside_test(*enter, "inside", of=targets),
            "rows": self.device.address_of(instances),
        }


def _is_single(model: Model) -> bool:
    return len(model.members) == 1 and not isinstance(model.members[0].leaf, Mesh) and model.members[0].size == 1


def _instances(placed: Placed, origin: NDArray[np.float64], first_site: int) -> NDArray[Any]:
    levels, counts = [level for level, _ in placed], [len(some) for _, some in placed]
    matrices = joined([some for _, some in placed])["matrix"]

    def for_each(values: list[Any]) -> NDArray[Any]:
        return np.repeat(np.array(values), counts, axis=0)

    instances, sizes = np.zeros(len(matrices), INSTANCE), for_each([len(level.sites) for level in levels])
    instances["target"], instances["row"] = (
        for_each([x.target.address for x in levels]),
        for_each([x.row for x in levels]),
    )
    instances["placement"] = first_site + np.cumsum(sizes) - sizes
    anchors = for_each([level.origin for level in levels])[:, :, None]
    instances["position"] = (matrices[:, :3, :3] @ anchors)[:, :, 0] + matrices[:, :3, 3] - origin
    instances["to_local"] = np.linalg.inv(matrices[:, :3, :3])
    return instances
