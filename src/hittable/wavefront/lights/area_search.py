"""Finding a scene's area lights."""

import dataclasses
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.build.parts import Part, shape_boxes
from hittable.accel.layouts import CAP, IN_CSG, SWEPT
from hittable.compiler.intrinsics.memory import allocated
from hittable.compiler.objects.batch import Batch
from hittable.fields.methods import provides
from hittable.runtime.queues import run_over
from hittable.scene.contents import NONE
from hittable.wavefront.lights.area import AreaLights
from hittable.wavefront.lights.csg import RECTANGLE, CsgLights, cap_rectangles
from hittable.wavefront.lights.light_bounds import EMITTER, measuring_stage, points_for, without_dark
from hittable.wavefront.lights.mesh_emitters import Use, mesh_emitters
from hittable.wavefront.material_groups import SceneMaterials
from hittable.wavefront.materials import DEFAULT_COUNT, lets_light_pass

MOST_AREA_LIGHTS = 2**22
"""Any more than this still emit, but are not sampled."""

_Kind = tuple[int, int, int]
"""Lights that share their stages have one kind of geometry, one material group, and the same of IN_CSG and CAP."""


def find_area_lights(world: Accelerator, materials: SceneMaterials, roughly: bool) -> list[AreaLights]:
    """Find and measure all that emit. With `roughly`, include the shapes that lack the methods to be sampled."""
    found, room = [], MOST_AREA_LIGHTS
    for (geometry, number, flags), uses in _candidates(world, materials, roughly).items():
        shape, group = world.kinds[geometry], materials.groups[number]
        # A ray that has passed through a light, or its removed part, meets a side that `sample_toward` never gives.
        is_whole = not (flags or lets_light_pass(group.form))
        by_angle = bool(shape and _has(shape.cls, "sample_toward", "pdf_toward") and is_whole)
        nothing = np.empty(0, EMITTER)
        moves = any(world.is_moving[use.placements].any() for use in uses)
        lights = AreaLights(shape, geometry, group, by_angle, world.placements, materials.table, nothing, None, moves)
        if shape is None and not flags and (measured := mesh_emitters(world, lights, uses, room)) is not None:
            lights, count = dataclasses.replace(lights, measured=measured), len(measured)
        else:
            measured = _unmeasured(world, uses, bool(flags & CAP), room)
            lights, count = _measured_in_place(world, lights, measured, flags), len(measured)
        room -= count
        found += [lights] if len(lights.measured) else []
    return found


def _unmeasured(world: Accelerator, uses: list[Use], are_caps: bool, room: int) -> NDArray[Any]:
    """Return a blank EMITTER for each primitive in each placement, as far as there is room."""
    keys = []
    for placements, part, materials in uses:
        only_row = world.host_placements["row"][placements[0]]
        rows = np.array([only_row]) if only_row != NONE else _rows(part, materials != NONE, are_caps)
        placed = placements[: room // len(rows)]
        room -= len(placed) * len(rows)
        keys.append(np.column_stack([np.repeat(placed, len(rows)), np.tile(rows, len(placed))]))
    emitters = np.zeros(sum(map(len, keys)), EMITTER)
    emitters["placement"], emitters["row"], emitters["cap"] = *np.concatenate(keys).T, np.arange(len(emitters))
    return emitters


def _measured_in_place(world: Accelerator, lights: AreaLights, emitters: NDArray[Any], flags: int) -> AreaLights:
    """Measure each of the emitters where it is in the world, and return the lights of those that emit."""
    if flags:
        lights = dataclasses.replace(lights, csg=_csg_lights(world, emitters, bool(flags & CAP)))
    shape, points = lights.shape, points_for(len(emitters))
    if shape and not lights.are_caps and not _has(shape.cls, "area", "sample"):
        _enclose(world, emitters)
        points *= 32
    elif flags and (shape or lights.are_caps) and len(emitters) <= 256:
        points *= 16  # little of it may be left
    run_over(measuring_stage(lights, points), emitters, world.device)
    return dataclasses.replace(lights, measured=without_dark(emitters))


def _has(cls: type, *methods: str) -> bool:
    return all(provides(cls, method) for method in methods)


def _csg_lights(world: Accelerator, measured: NDArray[Any], are_caps: bool) -> CsgLights:
    root, rectangles = world.root.target, None
    if are_caps:
        planes = world.host_placements["cap"][measured["placement"]]
        rectangles = allocated(cap_rectangles(planes, _boxes(world, measured)), RECTANGLE)
    return CsgLights(root.address, world.faults.flags, [root.intersect()], are_caps, rectangles)


def _candidates(world: Accelerator, materials: SceneMaterials, roughly: bool) -> dict[_Kind, list[Use]]:
    """Return the placements and members that may emit, by kind."""
    emissive, group_of = (
        [group.number for group in materials.groups if group.is_emissive],
        materials.table.entries["group"],
    )
    group_of = np.where(np.isin(group_of, emissive), group_of, NONE)
    found: dict[_Kind, list[Use]] = {}
    for placements, part, numbers in world.material_assignments() if emissive else ():
        of_entries = group_of[numbers + DEFAULT_COUNT]
        own_flags = world.host_placements["flags"][placements] & (IN_CSG | CAP | SWEPT)
        for number, flags in itertools.product(np.unique(of_entries[of_entries != NONE]), np.unique(own_flags)):
            needed = ("contains",) if flags & CAP else () if roughly else ("area", "sample")
            if flags & SWEPT or (part.form and not _has(part.form.cls, *needed)):
                continue
            use = Use(placements[own_flags == flags], part, np.where(of_entries == number, numbers, NONE))
            found.setdefault((world.kinds.index(part.form), int(number), int(flags)), []).append(use)
    return found


def _rows(part: Part, of_members: NDArray[np.bool_], are_caps: bool) -> NDArray[Any]:
    if are_caps and not part.form:
        return part.entries["first"][of_members]
    return np.flatnonzero(part.for_each_primitive(of_members))


def _boxes(world: Accelerator, measured: NDArray[Any]) -> NDArray[np.float64]:
    """Return the bounds of each light's shape or whole mesh, in its placement's frame."""
    placements, boxes = world.host_placements[measured["placement"]], np.empty((len(measured), 6))
    for number in np.unique(placements["part"]):
        part, own = world.parts[number], placements["part"] == number
        leaves, rows = [member.leaf for member in part.members], measured["row"][own]
        if part.form:
            boxes[own] = shape_boxes(Batch.of(leaves))[part.rows.view(np.int32)[rows, -1]]
        else:
            meshes = np.searchsorted(part.entries["first"], rows, side="right") - 1
            boxes[own] = np.reshape([leaf.bounds() for leaf in leaves], (-1, 6))[meshes]
    return boxes - np.tile(placements["origin"], 2)  # type: ignore[no-any-return]


def _enclose(world: Accelerator, measured: NDArray[Any]) -> None:
    """Note the bounding sphere of each shape, in its own frame. One that is unbounded measures as dark."""
    boxes = _boxes(world, measured)
    low, high = np.hsplit(np.where(np.isfinite(boxes).all(axis=1, keepdims=True), boxes, 0.0), 2)
    measured["front"]["center"] = (low + high) / 2
    measured["front"]["radius_squared"] = np.square((high - low) / 2).sum(axis=1)
