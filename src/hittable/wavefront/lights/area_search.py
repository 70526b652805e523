"""Finding a scene's area lights."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.build.parts import Part, shape_boxes
from hittable.accel.layouts import CAP, IN_CSG, INVERTED
from hittable.compiler.objects.batch import Batch
from hittable.fields.plugin import provides
from hittable.scene.contents import NONE
from hittable.wavefront.lights.area import AreaLights
from hittable.wavefront.lights.light_bounds import EMITTER, brightness, measure
from hittable.wavefront.material_groups import SceneMaterials
from hittable.wavefront.materials import DEFAULT_COUNT

MOST_AREA_LIGHTS = 2**22
"""Any more than this still emit, but are not sampled."""


def find_area_lights(world: Accelerator, materials: SceneMaterials, roughly: bool) -> list[AreaLights]:
    """Find and measure all that emit.

    With `roughly`, include those that cannot be sampled: shapes without the methods, and CSG operands as if whole.
    """
    found = []
    for (geometry, number), keys in _candidates(world, materials, roughly).items():
        shape, group, measured = world.kinds[geometry], materials.groups[number], np.zeros(len(keys), EMITTER)
        # A ray that has passed through a light meets a side of it that `sample_toward` never gives.
        by_angle = bool(shape and _has(shape.cls, "sample_toward", "pdf_toward") and not group.has_alpha)
        lights = AreaLights(shape, geometry, group, by_angle, world.placements, materials.table, measured)
        measured["placement"], measured["row"] = keys.T
        points = 1 << min(max(22 - len(keys).bit_length(), 2), 8)
        if shape and not _has(shape.cls, "area", "sample"):
            _enclose(world, measured)
            points *= 32
        measure(lights, points, world.device)
        if (emits := brightness(measured["front"]) + brightness(measured["back"]) > 0).any():
            found.append(dataclasses.replace(lights, measured=measured[emits]))
    return found


def _has(cls: type, *methods: str) -> bool:
    return all(provides(cls, method) for method in methods)


def _candidates(world: Accelerator, materials: SceneMaterials, roughly: bool) -> dict[tuple[int, int], NDArray[Any]]:
    """Return the placement and row of each primitive that may emit, by kind of geometry and material group."""
    emissive, group_of = (
        [group.number for group in materials.groups if group.is_emissive],
        materials.table.entries["group"],
    )
    group_of, room = np.where(np.isin(group_of, emissive), group_of, NONE), MOST_AREA_LIGHTS
    found: dict[tuple[int, int], list[NDArray[np.int32]]] = {}
    for placements, part, numbers in world.material_assignments() if emissive else ():
        # A point of a CSG operand may have been cut away.
        placements = placements[
            world.host_placements["flags"][placements] & (CAP | INVERTED if roughly else IN_CSG) == 0
        ]
        if not len(placements) or (part.form and not roughly and not _has(part.form.cls, "area", "sample")):
            continue
        of_entries, only_row = group_of[numbers + DEFAULT_COUNT], world.host_placements["row"][placements[0]]
        for number in np.unique(of_entries[of_entries != NONE]).tolist():
            rows = np.array([only_row]) if only_row != NONE else _rows(part, of_entries == number)
            placed = placements[: room // len(rows)]
            room -= len(placed) * len(rows)
            keys = np.column_stack([np.repeat(placed, len(rows)), np.tile(rows, len(placed))])
            found.setdefault((world.kinds.index(part.form), number), []).append(keys)
    return {kind: np.concatenate(keys) for kind, keys in found.items()}


def _rows(part: Part, of_members: NDArray[np.bool_]) -> NDArray[np.intp]:
    by_number = np.repeat(of_members, [member.size for member in part.members])
    return np.flatnonzero(by_number[part.rows.view(np.int32)[:, -1]] if part.form else by_number)


def _enclose(world: Accelerator, measured: NDArray[Any]) -> None:
    """Note the bounding sphere of each shape, in its own frame. One that is unbounded measures as dark."""
    placements = world.host_placements[measured["placement"]]
    for number in np.unique(placements["part"]):
        part, own = world.parts[number], placements["part"] == number
        boxes = shape_boxes(Batch.of([member.leaf for member in part.members]))
        boxes = boxes[part.rows.view(np.int32)[measured["row"][own], -1]]
        low, high = np.hsplit(np.where(np.isfinite(boxes).all(axis=1, keepdims=True), boxes, 0.0), 2)
        measured["front"]["center"][own] = (low + high) / 2 - placements["origin"][own]
        measured["front"]["radius_squared"][own] = np.square((high - low) / 2).sum(axis=1)
