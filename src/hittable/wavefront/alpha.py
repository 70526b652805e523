"""The alpha test. One rule gives a surface's alpha: paths pass it by chance, and shadow rays are dimmed by it."""

from collections.abc import Callable
from typing import Any

from hittable.compiler.intrinsics.lanes import where
from hittable.runtime.queues import Item
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.materials import MaterialGroup, MaterialTable, textured_material
from hittable.wavefront.vertex import Vertex


def alpha_of(material: Any, front_face: bool) -> Any:
    """Return the share of rays that a surface stops."""
    return where(front_face, material.opacity, 0.0) if material.backface == "cull" else material.opacity


def alpha_at(item: Item, table: MaterialTable, group: MaterialGroup, row: int, has_shading_normals: bool) -> Any:
    """Return the alpha at a traced ray's hit, whose textures have not been evaluated."""
    hit = hit_on(item.surface, item.ray.direction, item.ray.t, group.shift, has_shading_normals)
    return alpha_of(textured_material(table, group.form, row, hit)[0], hit.front_face)


def is_passed(vertex: Vertex) -> bool:
    """Decide, by the stochastic alpha test, whether a path passes through its surface."""
    return vertex.wave.has_alpha and vertex.sampler.get_1d("alpha") >= alpha_of(vertex.material, vertex.hit.front_face)


def alpha_tested(vertex: Vertex, shade: Callable[[Vertex], None]) -> None:
    """Shade a vertex, unless its path passes through."""
    if is_passed(vertex):
        vertex.pass_through(vertex.wave.paths, vertex.path.throughput)
    else:
        shade(vertex)
