"""The alpha test, and single-sided faces. Paths pass a surface by chance, and shadow rays are dimmed by it.

A single-sided face stops only what meets its front. For the camera that is its own ray, also in mirrors and through
glass. Everywhere else it is the light, which travels against shadow rays and against the rest of a camera's path.
"""

from collections.abc import Callable
from typing import Any

from hittable.compiler.intrinsics.columns import CAPACITY
from hittable.compiler.intrinsics.lanes import i32, where
from hittable.kernel import Scatter, Vec3
from hittable.runtime.queues import Item
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.materials import MaterialGroup, MaterialTable, is_evaluated, textured_material
from hittable.wavefront.path_state import Column
from hittable.wavefront.stages.branches import has_room
from hittable.wavefront.vertex import Vertex

MOST_WAITING = 3 * CAPACITY
"""The stack that paths need which carry `AGAINST_LIGHT`, since they split at the front of a single-sided face."""


def _is_specular(vertex: Vertex, scatter: Scatter) -> Any:
    if is_evaluated(vertex.form):
        return scatter.pdf == 0.0
    # A `scatter` by itself need give no pdf, but a specular direction owes nothing to u.x and u.y.
    lobe = vertex.sampler.get_3d("bsdf").z
    one, other = [vertex.sample_bsdf(Vec3(x, x, lobe)).direction for x in (0.3, 0.8)]
    return (scatter.pdf == 0.0) & (one == other)


def _against_light(vertex: Vertex, scatter: Scatter) -> Any:
    return where(_is_specular(vertex, scatter), vertex.path.against_light, i32(1))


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
    is_stopped = not is_passed(vertex)
    if vertex.wave.carries(AGAINST_LIGHT) and vertex.material.backface == "cull":
        vertex = vertex._replace(is_lit_on_front=vertex.path.against_light != 0)
        u = vertex.sampler.get_1d("alpha")
        is_stopped = where(vertex.is_lit_on_front, u < vertex.material.opacity, is_stopped)
        if is_stopped & vertex.is_lit_on_front & vertex.hit.front_face:
            is_stopped, weight = _split(vertex, u / vertex.material.opacity)
        else:
            weight = 1.0
        vertex = vertex._replace(path=vertex.path.replace(throughput=vertex.path.throughput * weight))
    if is_stopped:
        shade(vertex)
    else:
        vertex.pass_through(vertex.wave.paths, vertex.path.throughput)


def _split(vertex: Vertex, u: float) -> tuple[bool, float]:
    """Start a second path for the light that comes through a face from behind, which adds to what its front gives off.

    Returns whether to shade the vertex, and its weight. With no room for both, Russian roulette keeps one of them.
    """
    if not has_room(vertex.wave, MOST_WAITING):
        return u < 0.5, 2.0
    vertex.pass_through(vertex.wave.stack, vertex.path.throughput)
    return True, 1.0
