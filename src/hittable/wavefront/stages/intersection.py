"""The stages that take a queue of paths from their rays to their shaded hits."""

from collections.abc import Sequence

from hittable.accel.rays import Search
from hittable.runtime.program import ENGINE, Stage, Stages
from hittable.runtime.queues import each_item
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.materials import MATERIAL_COLUMNS, MaterialGroup
from hittable.wavefront.stages.coincident_faces import CoincidentFaces
from hittable.wavefront.stages.sorting import find_material, sort_by_material
from hittable.wavefront.stages.textures import surface_columns, texture_stages
from hittable.wavefront.volumes.stages import Rays, shortening_stages, volume_stages
from hittable.wavefront.wave import Wave


def intersection_stages(
    wave: Wave,
    scene: CompiledScene,
    on_misses: Stages,
    groups: Sequence[MaterialGroup],
    on_hits: Stages,
    kind: Rays = Rays.PATHS,
) -> tuple[Stages, frozenset[str]]:
    """List the stages that trace `wave.paths`, sort their hits, and evaluate the textures of those on `groups`.

    Also returns the SURFACE columns that they fill, which are only those that some class reads.
    """
    accelerator, table, coincident = scene.accelerator, scene.materials.table, CoincidentFaces(wave, scene)
    textures, columns = (
        texture_stages(wave, scene, groups),
        surface_columns(wave, scene, [*on_hits, *coincident.classifying]),
    )
    needs, search = columns | MATERIAL_COLUMNS, Search.NEXT if wave.has_alpha else Search.CLOSEST
    with_alpha = scene.alpha_filters(for_shadows=True)
    has_catchers = any(group.is_shadow_catcher for group in scene.materials.groups)  # whose paths pass any object
    passable = with_alpha.table if with_alpha and not has_catchers else None
    return [
        *shortening_stages(wave, scene.volumes, kind),
        *accelerator.intersect(wave.paths, search, scene.alpha_filters(for_shadows=False), passable),
        *accelerator.surfaces(wave.paths, needs),
        *coincident.stages(needs),
        *volume_stages(wave, scene.volumes, kind),
        *on_misses,
        each_item(ENGINE, wave.paths, find_material, wave, table),
        Stage(ENGINE, sort_by_material, wave, len(scene.materials.groups), tuple(sorted(columns))),
        *textures,
        *on_hits,
    ], needs
