"""Evaluating a hit's textures and normal map, so that later stages read its material's fields as plain columns."""

from collections.abc import Iterable

from hittable.compiler.objects.forms import pack
from hittable.materials.normal_mapping import mapped_normal
from hittable.runtime.program import Loop, Stage, Stages, attributes_read
from hittable.runtime.queues import Item, each_item
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.hit_record import columns_for, hit_on
from hittable.wavefront.materials import MaterialGroup, MaterialTable, textured_material
from hittable.wavefront.wave import Wave, drop_sample


def texture_stages(wave: Wave, scene: CompiledScene, groups: Iterable[MaterialGroup]) -> Stages:
    table = scene.materials.table
    return [each_item(x.form.title, wave.hits_on(x.number), evaluate_textures, wave, table, x) for x in groups]


def surface_columns(wave: Wave, scene: CompiledScene, stages: Iterable[Stage | Loop]) -> frozenset[str]:
    """Return the SURFACE columns that some stages or any texture reads, so that most rays share their kernels."""
    readers = [*texture_stages(wave, scene, scene.materials.groups), *stages]
    return columns_for(attributes_read(readers, scene.device), wave.has_shading_normals)


def evaluate_textures(item: Item, wave: Wave, table: MaterialTable, group: MaterialGroup) -> None:
    direction = item.ray.direction
    hit = hit_on(item.surface, direction, item.ray.t, item.ray.time, group.shift, wave.has_shading_normals)
    material, are_finite = textured_material(table, group.form, item.row, hit)
    if not are_finite:
        drop_sample(wave, item.slot)
    item.set_words("fields", pack(group.untextured().form, material))
    item.emission_weight = 1.0
    if material.normal_map is not None:
        normal = mapped_normal(material.normal_map, direction, hit)
        item.surface.shading = normal if hit.front_face else -normal
