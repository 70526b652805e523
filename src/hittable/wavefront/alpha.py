"""The alpha test, and single-sided faces. Paths pass a surface by chance, and shadow rays are dimmed by it.

A single-sided face stops only what meets its front. For the camera that is its own ray, also in mirrors and through
glass. Everywhere else it is the light, which travels against shadow rays and against the rest of a camera's path.
"""

from collections.abc import Callable
from typing import Any

from hittable.compiler.intrinsics.columns import CAPACITY
from hittable.compiler.intrinsics.lanes import i32, where
from hittable.kernel import Scatter
from hittable.runtime.queues import Item
from hittable.wavefront.branches import has_room
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.materials import MaterialGroup, MaterialTable, textured_material
from hittable.wavefront.path_state import COVERED, Column
from hittable.wavefront.vertex import Vertex

MOST_WAITING = 3 * CAPACITY
"""The stack that paths need which carry `AGAINST_LIGHT`, since they split at the front of a single-sided face."""


def _against_light(vertex: Vertex, scatter: Scatter) -> Any:
    return where(scatter.pdf == 0.0, vertex.path.against_light, i32(1))


AGAINST_LIGHT = Column("against_light", "i4", 0, _against_light)
"""Whether a camera's path has had a bounce that was not specular. From then on it must agree with shadow rays."""


def alpha_of(material: Any, front_face: bool) -> Any:
    """Return the share that is stopped of something that meets this side of a surface."""
    return where(front_face, material.opacity, 0.0) if material.backface == "cull" else material.opacity


def alpha_at(
    item: Item, table: MaterialTable, group: MaterialGroup, row: int, has_shading_normals: bool, is_shadow: bool = False
) -> Any:
    """Return the alpha at a traced ray's hit, whose textures have not been evaluated.

    If the ray `is_shadow`, that is the alpha for its light, which meets the other side.
    """
    hit = hit_on(item.surface, item.ray.direction, item.ray.t, group.shift, has_shading_normals)
    material = textured_material(table, group.form, row, hit)[0]
    return alpha_of(material, not hit.front_face if is_shadow else hit.front_face)


def is_passed(vertex: Vertex) -> bool:
    """Decide, by the stochastic alpha test, whether a path passes through the side of the surface that it meets."""
    return vertex.wave.has_alpha and vertex.sampler.get_1d("alpha") >= alpha_of(vertex.material, vertex.hit.front_face)


def alpha_tested(vertex: Vertex, shade: Callable[[Vertex], None]) -> None:
    """Shade a vertex, unless its path passes through."""
    is_shaded = not is_passed(vertex)
    goes_on = not is_shaded
    if vertex.wave.carries(AGAINST_LIGHT) and vertex.path.against_light:
        vertex, is_shaded, goes_on = _tested_for_light(vertex)
    if goes_on:
        vertex.pass_through(vertex.wave.paths, vertex.path.throughput)
    elif is_shaded:
        shade(vertex)


def _tested_for_light(vertex: Vertex) -> tuple[Vertex, bool, bool]:
    """Return a vertex on a path that runs against the light, whether to shade it, and whether to pass it instead."""
    path, material, u = vertex.path, vertex.material, vertex.sampler.get_1d("alpha")
    is_there, is_covered = u < material.opacity, path.passed_faces & COVERED != 0
    if material.backface != "cull":
        return vertex, not is_covered, not is_there
    vertex = vertex._replace(is_lit_on_front=True)
    if not (is_there and vertex.hit.front_face):
        return vertex, not is_covered, not is_there
    if is_covered:
        return vertex, False, True
    # The light that comes through from behind adds to what the front gives off, so the path splits.
    passed = where(path.passed_faces != 0, path.passed_faces | COVERED, 0)
    vertex = vertex._replace(path=path.replace(passed_faces=passed))
    if has_room(vertex.wave, MOST_WAITING):
        vertex.pass_through(vertex.wave.stack, path.throughput)
        return vertex, True, False
    doubled = vertex.path.replace(throughput=2.0 * path.throughput)  # Russian roulette keeps one of the two
    return vertex._replace(path=doubled), True, u < 0.5 * material.opacity
