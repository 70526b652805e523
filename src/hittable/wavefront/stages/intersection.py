"""The stages that take a queue of paths from their rays to their shaded hits."""

from collections.abc import Sequence

from hittable.accel.rays import Search
from hittable.runtime.program import ENGINE, Stage, Stages, attributes_read
from hittable.runtime.queues import each_item
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.hit_record import columns_for
from hittable.wavefront.materials import MATERIAL_COLUMNS, MaterialGroup
from hittable.wavefront.stages.sorting import find_material, sort_by_material
from hittable.wavefront.stages.textures import evaluate_textures
from hittable.wavefront.wave import Wave


def intersection_stages(
    wave: Wave,
    scene: CompiledScene,
    search: Search,
    on_misses: Stages,
    groups: Sequence[MaterialGroup],
    on_hits: Stages,
) -> Stages:
    """List the stages that trace `wave.paths`, sort their hits, and evaluate the textures of those on `groups`.

    Surfaces get only the columns that some class reads.
    """
    accelerator, table = scene.accelerator, scene.materials.table
    on_hits = [
        *(each_item(x.form.title, wave.hits_on(x.number), evaluate_textures, wave, table, x) for x in groups),
        *on_hits,
    ]
    columns = columns_for(attributes_read(on_hits, scene.device), wave.has_shading_normals)
    return [
        *accelerator.intersect(wave.paths, search),
        *accelerator.surfaces(wave.paths, columns | MATERIAL_COLUMNS),
        *on_misses,
        each_item(ENGINE, wave.paths, find_material, wave, table),
        Stage(ENGINE, sort_by_material, wave, len(scene.materials.groups), tuple(sorted(columns))),
        *on_hits,
    ]
