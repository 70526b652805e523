"""The stages that evaluate the materials of a cast's hits for their albedos, as the albedo pass does."""

from dataclasses import replace
from typing import Any

from hittable.accel.accelerator import Accelerator
from hittable.accel.layouts import MISS
from hittable.compiler.objects.methods import NUMBER, TRIPLE, all_finite, has, has_outdated, invoke
from hittable.compiler.targets.parameters import HostOnly
from hittable.kernel import Hit, Ray, Vec3, unit
from hittable.materials.normal_mapping import mapped_normal
from hittable.queries.hit_details import DETAILS, detail_runner
from hittable.queries.kept_rays import Runner
from hittable.runtime.faults import fault_number
from hittable.runtime.program import Stages, attributes_read
from hittable.runtime.queues import Item, each_item
from hittable.sampling.sobol import lattice
from hittable.wavefront.hit_record import columns_for, hit_on
from hittable.wavefront.material_groups import SceneMaterials
from hittable.wavefront.materials import MATERIAL_COLUMNS, MaterialGroup, MaterialTable, textured_material
from hittable.wavefront.vertex import SCATTER

_SAMPLES = 256
_BLACK = Vec3(0.0, 0.0, 0.0)


def albedo_runner(world: Accelerator, threads: int) -> Runner:
    materials = SceneMaterials(world)
    arguments = materials.table, materials.has_shading_normals, materials
    stages: Stages = [each_item(x.form.title, DETAILS, _evaluate, x, *arguments) for x in materials.groups]
    columns = columns_for(attributes_read(stages, world.device), materials.has_shading_normals)
    return detail_runner(world, columns | MATERIAL_COLUMNS, stages, threads)


def _evaluate(
    item: Item, group: MaterialGroup, table: MaterialTable, has_shading_normals: bool, owner: HostOnly[SceneMaterials]
) -> None:
    """Set the `value` of the hits on one group's materials. `owner` keeps the tables of their textures alive."""
    if item.ray.placement == MISS:
        return
    number, row = table.find(item.surface)
    if number != group.number:
        return
    direction = item.ray.direction
    hit = hit_on(item.surface, direction, item.length, 0.0, group.shift, has_shading_normals)
    material, are_finite = textured_material(table, group.form, row, hit)
    if material.normal_map is not None:
        hit = replace(hit, normal=mapped_normal(material.normal_map, direction, hit))
    albedo = _albedo_at(material, Ray(hit.point - item.length * direction, direction), hit)
    if not all_finite(albedo):
        table.faults[fault_number(group.form)] = 1
    is_black = material.backface == "black" and not hit.front_face
    item.value = albedo if are_finite and all_finite(albedo) and not is_black else _BLACK


def _albedo_at(material: Any, ray: Ray, hit: Hit) -> Vec3:
    """Return the material's own albedo, or else the mean weight of its BSDF samples."""
    if has(material, "albedo_at"):
        return invoke(material, "albedo_at", TRIPLE, ray, hit)  # type: ignore[no-any-return]
    total = _BLACK
    for k in range(_SAMPLES):
        scatter = invoke(material, "scatter", SCATTER, ray, hit, lattice(k, _SAMPLES))
        weight = scatter.attenuation
        if has_outdated(material, "scatter") and scatter.pdf > 0.0:  # only its direction and pdf still hold
            weight = invoke(material, "evaluate", (TRIPLE, NUMBER), ray, hit, unit(scatter.direction))[0] / scatter.pdf
        total += weight
    return total * (1.0 / _SAMPLES)
