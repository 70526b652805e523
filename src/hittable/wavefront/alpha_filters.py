"""The alpha test as an intersection filter, so that a ray passes a clear part of a mesh without being traced again."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.filters import CANDIDATES, UNFILTERED, Filters, FilterTable
from hittable.accel.intersect.motion import placement_at
from hittable.accel.intersect.surfaces import ALL_COLUMNS, at_hit
from hittable.accel.layouts import PLACEMENT
from hittable.compiler.intrinsics.memory import allocate, allocated
from hittable.compiler.objects.forms import Textured
from hittable.compiler.targets.parameters import Array
from hittable.kernel import Ray
from hittable.runtime.device import CPU
from hittable.runtime.program import Program
from hittable.runtime.queues import Item, each_item
from hittable.wavefront.alpha import AlphaTest, alpha_of, material_at
from hittable.wavefront.material_groups import SceneMaterials
from hittable.wavefront.materials import DEFAULT_COUNT


def alpha_filters(accelerator: Accelerator, materials: SceneMaterials, for_shadows: bool) -> Filters | None:
    """Return the filters for paths or for shadow rays, or None if they need none. A filter's number is its group's.

    A path must meet a single-sided face from either side, so its filters look at textured opacity alone.
    """
    groups = [
        x for x in materials.groups if (x.has_alpha if for_shadows else isinstance(x.form.part("opacity"), Textured))
    ]
    if not groups:
        return None
    table, on_meshes = _table(accelerator, materials, [group.number for group in groups])
    tests = [AlphaTest.of(x, materials) for x in groups if x.number in on_meshes and accelerator.device is CPU]
    flags = for_shadows, accelerator.has_motion
    stages = [each_item("Mesh", CANDIDATES, _test, accelerator.placements, test, *flags) for test in tests]
    return Filters.of(table, Program(CPU, stages) if stages else None)


def _test(
    item: Item, placements: Annotated[Array, PLACEMENT], test: AlphaTest, for_shadows: bool, has_motion: bool
) -> None:
    if item.filter == test.number:
        ray = item.ray
        placement = placement_at(placements[ray.placement], ray.time if has_motion else None)
        surface = at_hit(None, placement, ray.primitive, Ray(ray.origin, ray.direction), ray.t, ALL_COLUMNS)
        material, front_face = material_at(ray, surface, test, test.table.find(surface)[1], reports=False)
        item.alpha = alpha_of(material, not front_face) if for_shadows else material.opacity


def _table(accelerator: Accelerator, materials: SceneMaterials, groups: Sequence[int]) -> tuple[FilterTable, set[int]]:
    """Return the table of those groups' primitives, and which of the groups are on meshes."""
    of_material = materials.table.entries["group"]
    of_material = np.where(np.isin(of_material, groups), of_material, UNFILTERED)
    ranges, on_meshes = allocate(2 * len(accelerator.placements), np.int32).reshape(-1, 2), set[int]()
    pieces: dict[Any, tuple[int, NDArray[Any]]] = {}
    end = 0
    for placements, part, numbers in accelerator.material_assignments():
        of_members = of_material[numbers + DEFAULT_COUNT]
        on_meshes.update(() if part.form else of_members.tolist())
        is_mixed = bool((of_members != of_members[0]).any())
        if (key := (part, of_members.tobytes()) if is_mixed else of_members[0]) not in pieces:
            pieces[key] = end, part.for_each_primitive(of_members) if is_mixed else of_members[:1]
            end += len(pieces[key][1])
        ranges[placements] = pieces[key][0], is_mixed
    return FilterTable(ranges, allocated(np.concatenate([x for _, x in pieces.values()]), np.int32)), on_meshes
