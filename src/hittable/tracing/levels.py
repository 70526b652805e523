"""Flattened contents built into trees. A level is one frame's shapes, and instances of other levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.batch import Batch, batches
from hittable.compiler.forms import Form
from hittable.compiler.kernels import kernel
from hittable.compiler.memory import address_of, allocated
from hittable.geometry.mesh import Mesh
from hittable.scene.contents import (
    COPY,
    LARGE_ARRAY,
    NONE,
    Contents,
    Member,
    Model,
    as_models,
    check_count,
    joined,
    nested,
    unmoved,
)
from hittable.scene.origin import origin_among, origins_near, points_of, recentred
from hittable.tracing import shape_tests, triangles, walking
from hittable.tracing.arranging import Arrangement, arrange, moved_boxes
from hittable.tracing.layouts import INSTANCE, PART, TREE
from hittable.tracing.parts import Part, entries_of, kept, mesh_tree, shape_boxes, shape_rows
from hittable.tracing.walking import Walk

SITE = np.dtype([*COPY.descr, ("part", "i4"), ("row", "i4"), ("origin", "f8", 3), ("inverted", "?")])
"""A part inside a level. `matrix` starts from the part's rows, which are relative to `origin`. `row` is NONE for all."""

_ZERO = np.zeros(3)


@dataclass(eq=False)
class Level:
    """`box` is relative to `origin`, and `sites` lead to the frame that `origin` is given in."""

    target: int
    walk: Walk
    origin: NDArray[np.float64]
    box: NDArray[np.float64]
    sites: NDArray[Any]
    row: int = 0
    listed: list[tuple[int, int]] = field(default_factory=list)
    """The site and row of each shape that is left out of the tree, to be tested against many rays at once."""
    only_instance: tuple[NDArray[Any], Level] | None = None
    is_empty: bool = False


class _Shapes(NamedTuple):
    batch: Batch
    members: list[Member]
    boxes: NDArray[np.float64]


class Builder:
    """Holds the parts of all levels, and the memory that their addresses point to."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.parts: list[Part] = []
        self.memory: list[Any] = []
        self._levels: dict[Model, Level] = {}

    def level(self, contents: Contents, most_listed: int = 0) -> Level:
        contents = as_models(contents, keep_shapes=True)
        return self._mixed(contents.members, contents.copies, most_listed)

    def hold(self, records: Any, layout: Any) -> int:
        self.memory.append(allocated(np.array(records, layout), layout))
        return address_of(self.memory[-1])

    def _site(self, part: Part, origin: NDArray[np.float64], row: int = NONE) -> NDArray[Any]:
        if not self.parts or self.parts[-1] is not part:
            self.parts.append(part)
        matrix = np.identity(4)
        matrix[:3, 3] = origin
        return np.array([(matrix, NONE, False, NONE, len(self.parts) - 1, row, origin, False)], SITE)

    def _model(self, model: Model) -> Level:
        if model not in self._levels:
            is_mesh = isinstance(model.members[0].leaf, Mesh)
            self._levels[model] = self._meshes(model.members) if is_mesh else self._mixed(model.members, {}, 0)
        return self._levels[model]

    def _meshes(self, members: list[Member]) -> Level:
        tree = mesh_tree([member.leaf for member in members], self.threads)
        part = Part(
            None, tree.mesh, entries_of(members, False), members, [tree.nodes, tree.packs, *tree.arrays.values()]
        )
        walk = kernel("Mesh", triangles.walk).address
        target = self.hold([(walk, 0, address_of(tree.nodes), address_of(tree.packs), 0, 0, 0, 0)], TREE)
        return Level(target, Walk.TRIANGLES, tree.origin, tree.box, self._site(part, tree.origin))

    def _single_shapes(self, models: Sequence[Model]) -> None:
        """Instances of single shapes need no trees, and share a part for each form."""
        for shapes in _sorted([model.members[0] for model in models], positions := list[list[int]]()):
            boxes = shapes.boxes
            movable = np.isfinite(boxes).all(axis=1) & bool(points_of(shapes.batch.members[0]))
            origins, near = np.zeros((len(boxes), 3)), boxes[movable]
            origins[movable] = origins_near(
                (near[:, :3] + near[:, 3:]) / 2, np.ptp(near.reshape(-1, 2, 3), axis=1).max(axis=1, keepdims=True)
            )
            batch = shapes.batch
            if origins.any():
                batch = Batch.of([recentred(*pair) for pair in zip(batch.members, origins, strict=True)])
            boxes = boxes - np.tile(origins, 2)
            part = Part(
                batch.form, shape_rows(batch, boxes), entries_of(shapes.members, True), shapes.members, batch.tables
            )
            target = self.hold([(*self._shape_kernels(batch.form), address_of(part.rows), 0, len(boxes), 0)], PART)
            for row, position in enumerate(positions.pop(0)):
                site = self._site(part, origins[row], row)
                self._levels[models[position]] = Level(target, Walk.OTHER, origins[row], boxes[row], site, row)

    def _shape_kernels(self, form: Form) -> tuple[int, int]:
        return kernel(form.title, shape_tests.test_leaf, form).address, 0

    def _mixed(self, members: list[Member], copies: dict[Model, NDArray[Any]], most_listed: int) -> Level:
        self._single_shapes([model for model in copies if model not in self._levels and _is_single(model)])
        placed = [(self._model(model), some) for model, some in copies.items()]
        if len(members) == 1 and members[0].size >= LARGE_ARRAY:
            return self._large_array(members[0])
        groups = _sorted(members)
        instance_boxes = [moved_boxes(level.box + np.tile(level.origin, 2), some["matrix"]) for level, some in placed]
        origin = _origin(groups, instance_boxes)
        if origin.any() and (fixed := [m for m in members if not points_of(m.leaf)]):
            rest = [member for member in members if points_of(member.leaf)]
            return self._mixed(rest, copies | {Model(fixed): unmoved()}, most_listed)
        forms, rows, boxes = _narrowed(groups, origin)
        boxes.append(np.concatenate([np.empty((0, 6)), *instance_boxes]) - np.tile(origin, 2))
        can_list = np.repeat(
            [
                level.walk is Walk.OTHER and len(level.sites) == 1 and level.sites["row"][0] != NONE
                for level, _ in placed
            ],
            [len(s) for _, s in placed],
        )
        arrangement = arrange(boxes, can_list.astype(bool), most_listed, self.threads)
        parts = [
            Part(form, arrangement.sorted(k, some), entries_of(group.members, True), group.members, tables)
            for k, ((form, tables), some, group) in enumerate(zip(forms, rows, groups, strict=True))
        ]
        return self._assembled(parts, placed, arrangement, origin)

    def _large_array(self, member: Member) -> Level:
        def make() -> Any:
            groups = _sorted([member])
            origin = _origin(groups, [])
            (form,), (rows,), boxes = _narrowed(groups, origin)
            arrangement = arrange([*boxes, np.empty((0, 6))], np.empty(0, bool), 0, self.threads)
            return form, arrangement.sorted(0, rows), arrangement._replace(orders=[]), origin

        # The address of the shape's code stands for all that its bounds may depend on.
        version = self._shape_kernels(Batch.of([member.leaf._row(0)]).form), member.leaf._row(0).bounds()
        (form, tables), rows, arrangement, origin = kept([member.leaf], version, make)
        return self._assembled(
            [Part(form, rows, entries_of([member], True), [member], tables)], [], arrangement, origin
        )

    def _assembled(
        self,
        parts: list[Part],
        placed: list[tuple[Level, NDArray[Any]]],
        arrangement: Arrangement,
        origin: NDArray[np.float64],
    ) -> Level:
        check_count(sum(len(some) * len(level.sites) for level, some in placed))
        sites = [self._site(part, origin) for part in parts] + [nested(some, level.sites) for level, some in placed]
        starts = np.cumsum([0, *(len(part.rows) for part in parts)]).tolist()
        records = []
        for k, part in enumerate(parts):
            assert part.form
            in_tree = arrangement.listed_counts[k] < len(part.rows)
            kernels = self._shape_kernels(part.form) if in_tree else (0, 0)
            records.append((*kernels, address_of(part.rows), starts[k], starts[k + 1], k))
        listed = [
            (k, row)
            for k, part in enumerate(parts)
            for row in range(len(part.rows) - arrangement.listed_counts[k], len(part.rows))
        ]
        only_instance = None
        if placed:
            instances = arrangement.sorted(len(parts), _instances(placed, origin, len(parts)))
            self.memory.append(instances)
            in_tree = len(instances) - arrangement.listed_counts[-1]
            listed += instances[["placement", "row"]][in_tree:].tolist()
            if in_tree == 1 and arrangement.unlisted_count == 1:
                only_instance = (
                    instances[:1],
                    next(
                        level
                        for level, _ in placed
                        if level.target == instances["target"][0] and level.row == instances["row"][0]
                    ),
                )
            enter = kernel("Instance", walking.enter_instance, "walk").address if in_tree else 0
            records.append((enter, 0, address_of(instances), starts[-1], starts[-1] + len(instances), 0))
        self.memory += [arrangement.nodes, arrangement.loose]
        walk = kernel("Group", walking.walk).address if arrangement.unlisted_count else 0
        tree = (
            walk,
            0,
            address_of(arrangement.nodes),
            0,
            self.hold(records, PART),
            address_of(arrangement.loose),
            arrangement.unbounded_count,
            len(arrangement.loose),
        )
        all_sites = joined(sites) if sites else np.empty(0, SITE)
        return Level(
            self.hold([tree], TREE),
            Walk.PARTS,
            origin,
            arrangement.box,
            all_sites,
            0,
            listed,
            only_instance,
            not arrangement.unlisted_count,
        )


def _is_single(model: Model) -> bool:
    return len(model.members) == 1 and not isinstance(model.members[0].leaf, Mesh) and model.members[0].size == 1


def _sorted(members: list[Member], positions: list[list[int]] | None = None) -> list[_Shapes]:
    found = batches(member.leaf for member in members)
    if positions is not None:
        positions += [some for _, some in found]
    return [_Shapes(batch, [members[k] for k in some], shape_boxes(batch)) for batch, some in found]


def _origin(groups: list[_Shapes], instance_boxes: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    points = [point for group in groups for point in points_of(group.batch.members[0])]
    if not points and not instance_boxes:
        return _ZERO
    boxes = [group.boxes for group in groups] + instance_boxes
    origin = origin_among(boxes[0] if len(boxes) == 1 else np.concatenate(boxes))
    if origin is None:
        return origins_near(np.reshape(points[0], (-1, 3))[0], 1.0) if points else _ZERO
    return origin


def _narrowed(groups: list[_Shapes], origin: NDArray[np.float64]) -> tuple[list[Any], list[Any], list[Any]]:
    """Each group's form and tables, its rows, and its boxes, relative to the origin."""
    moved, boxes = [group.batch for group in groups], [group.boxes for group in groups]
    if origin.any():
        moved = [Batch.of([recentred(shape, origin) for shape in batch.members]) for batch in moved]
        boxes = [some - np.tile(origin, 2) for some in boxes]
    return (
        [(batch.form, batch.tables) for batch in moved],
        [shape_rows(*pair) for pair in zip(moved, boxes, strict=True)],
        boxes,
    )


def _instances(placed: list[tuple[Level, NDArray[Any]]], origin: NDArray[np.float64], first_site: int) -> NDArray[Any]:
    levels, counts = [level for level, _ in placed], [len(some) for _, some in placed]
    matrices = joined([some for _, some in placed])["matrix"]

    def for_each(values: list[Any]) -> NDArray[Any]:
        return np.repeat(np.array(values), counts, axis=0)

    instances, sizes = np.zeros(len(matrices), INSTANCE), for_each([len(level.sites) for level in levels])
    instances["target"], instances["row"] = for_each([x.target for x in levels]), for_each([x.row for x in levels])
    instances["placement"] = first_site + np.cumsum(sizes) - sizes
    anchors = for_each([level.origin for level in levels])[:, :, None]
    instances["position"] = (matrices[:, :3, :3] @ anchors)[:, :, 0] + matrices[:, :3, 3] - origin
    instances["to_local"] = np.linalg.inv(matrices[:, :3, :3])
    return instances
