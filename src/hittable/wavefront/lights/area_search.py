"""Finding a world's lamps, and measuring how bright each is, where it stands and which way it faces."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.build.parts import Part, shape_boxes
from hittable.accel.layouts import CAP, HEADER_BYTES, IN_CSG, INVERTED
from hittable.accel.rays import set_bytes
from hittable.compiler.intrinsics.columns import CAPACITY, STRIDE
from hittable.compiler.intrinsics.memory import allocate
from hittable.compiler.objects.batch import Batch
from hittable.fields.plugin import provides
from hittable.runtime.device import Device
from hittable.scene.contents import NONE
from hittable.wavefront.job import LIGHT_BOUNDS
from hittable.wavefront.lights.area import AreaLightKind
from hittable.wavefront.lights.light_bounds import MEASURED, measure
from hittable.wavefront.shaders import Shader
from hittable.wavefront.stages.textures import LUMINANCE

MOST_AREA_LIGHTS = 2**22
"""Those beyond glow, but are not sampled."""


class AreaLights(NamedTuple):
    """Those of one kind of geometry and one shader."""

    kind: AreaLightKind
    shader: int
    measured: NDArray[Any]

    @property
    def title(self) -> str:
        return f"{self.kind.shape.title if self.kind.shape else 'Mesh'} as a lamp"


def survey(
    world: Accelerator, shaders: list[Shader], job: Callable[..., NDArray[Any]], roughly: bool = False
) -> list[AreaLights]:
    """With `roughly`, also those that cannot be sampled: shapes without the methods, and carved ones as if whole."""
    found = []
    for (geometry, number), keys in _candidates(world, shaders, roughly).items():
        shape, shader = world.kinds[geometry], shaders[number]
        # A ray that has passed through a lamp meets a side of it that `sample_toward` never gives.
        by_angle = bool(shape and _has(shape.cls, "sample_toward", "pdf_toward") and not shader.is_cut_out)
        some = AreaLights(AreaLightKind(shape, shader.form, by_angle), number, np.zeros(len(keys), MEASURED))
        some.measured["placement"], some.measured["row"] = keys.T
        points = 1 << min(max(22 - len(keys).bit_length(), 2), 8)
        if shape and not _has(shape.cls, "area", "sample"):
            _enclose(world, some.measured)
            points *= 32
        _measure(some, job(count=points, shift=shader.shift), world.device)
        if (shines := brightness(some.measured["front"]) + brightness(some.measured["back"]) > 0).any():
            found.append(some._replace(measured=some.measured[shines]))
    return found


def _has(cls: type, *methods: str) -> bool:
    return all(provides(cls, method) for method in methods)


def _candidates(world: Accelerator, shaders: list[Shader], roughly: bool) -> dict[tuple[int, int], NDArray[np.int32]]:
    """The placement and row of each, by kind of geometry and shader."""
    shader_of, room = np.full(len(world.materials) + 1, NONE), MOST_AREA_LIGHTS
    for k, shader in enumerate(shaders):
        shader_of[shader.numbers] = k if shader.glows else NONE
    found: dict[tuple[int, int], list[NDArray[np.int32]]] = {}
    for placements, part, materials in world.material_assignments() if (shader_of != NONE).any() else ():
        # A point of a carved solid's member may have been cut away.
        placements = placements[world.sites["flags"][placements] & (CAP | INVERTED if roughly else IN_CSG) == 0]
        if not len(placements) or (part.form and not roughly and not _has(part.form.cls, "area", "sample")):
            continue
        of_entries, only_row = shader_of[materials + 1], world.sites["row"][placements[0]]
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
    """Note the ball around each shape, in its own frame. One that is unbounded measures as dark."""
    sites = world.sites[measured["placement"]]
    for number in np.unique(sites["part"]):
        part, own = world.parts[number], sites["part"] == number
        boxes = shape_boxes(Batch.of([member.leaf for member in part.members]))
        boxes = boxes[part.rows.view(np.int32)[measured["row"][own], -1]]
        low, high = np.hsplit(np.where(np.isfinite(boxes).all(axis=1, keepdims=True), boxes, 0.0), 2)
        measured["front"]["center"][own] = (low + high) / 2 - sites["origin"][own]
        measured["front"]["radius_squared"][own] = np.square((high - low) / 2).sum(axis=1)


def _measure(some: AreaLights, job: NDArray[Any], device: Device) -> None:
    stage, memory = device.stage(some.title, measure, some.kind), allocate(set_bytes(MEASURED) // 4, np.int32)
    columns, words = (
        memory[HEADER_BYTES // 4 :].reshape(-1, STRIDE),
        some.measured.view(np.int32).reshape(-1, MEASURED.itemsize // 4),
    )
    for start in range(0, len(words), CAPACITY):
        piece = words[start : start + CAPACITY]
        memory[0], columns[:, : len(piece)] = len(piece), piece.T
        device.run(stage, job, memory)
        piece[:] = columns[:, : len(piece)].T
    for side in (some.measured["front"], some.measured["back"]):
        side[~(np.isfinite(side["radius_squared"]) & (brightness(side) > 0))] = 0


def brightness(sides: NDArray[Any]) -> NDArray[np.float32]:
    return np.nan_to_num(sides["power"], posinf=0, neginf=0) @ np.array(LUMINANCE, np.float32)  # type: ignore[no-any-return]


def as_clusters(measured: NDArray[Any]) -> NDArray[Any]:
    clusters, sides = np.zeros(len(measured), LIGHT_BOUNDS), (measured["front"], measured["back"])
    clusters["power"] = sum(brightness(side) for side in sides)
    for side in sides:
        share = brightness(side) / clusters["power"]
        clusters["radius_squared"] += share * side["radius_squared"]
        for name in ("center", "lean"):
            clusters[name] += share[:, None] * side[name]
    return clusters
