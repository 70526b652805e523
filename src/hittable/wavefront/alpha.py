"""The alpha test, and single-sided faces. Paths pass a surface by chance, and shadow rays are dimmed by it.

A single-sided face stops only what meets its front. For the camera that is its own ray, also in mirrors and through
glass. Everywhere else it is the light, which travels against shadow rays and against the rest of a camera's path.

So after its first bounce that is not specular, a path ends at a back face. It splits at a front face, which both
reflects light and lets it through from behind.
"""

from collections.abc import Callable
from typing import Any

from hittable.compiler.intrinsics.columns import CAPACITY
from hittable.compiler.intrinsics.lanes import i32, where
from hittable.compiler.objects.forms import Form
from hittable.compiler.targets.parameters import Struct
from hittable.kernel import Scatter, Vec3
from hittable.materials.material import Material
from hittable.wavefront.branches import has_room
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.material_groups import SceneMaterials
from hittable.wavefront.materials import MaterialGroup, MaterialTable, has_alpha, textured_material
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


def alpha_to_path(vertex: Vertex, camera_depth: int = 0) -> Any:
    """Return the share that is stopped of a path from the camera, whose first ray has a depth."""
    alpha = alpha_of(vertex.material, vertex.hit.front_face)
    return where(vertex.path.depth == camera_depth, 0.0, alpha) if vertex.material.to_camera == "hidden" else alpha


class AlphaTest(Struct):
    """What a material group's alpha depends on. Its `form` has no other field, so groups share the code that reads it.

    first_word: where the opacity begins in a material's words.
    """

    table: MaterialTable
    form: Form
    first_word: int
    number: int
    shift: Vec3
    has_shading_normals: bool

    @classmethod
    def of(cls, group: MaterialGroup, materials: SceneMaterials) -> "AlphaTest":
        first_word = group.form.first_word_of("opacity")
        form = Form(Material, tuple((name, group.form.part(name)) for name in ("opacity", "backface", "to_camera")))
        return cls(materials.table, form, first_word, group.number, group.shift, materials.has_shading_normals)


def material_at(ray: Any, surface: Any, test: AlphaTest, row: int, reports: bool = True) -> tuple[Any, bool]:
    """Return the material that `alpha_of` needs at a traced ray's hit, and whether the ray meets its front."""
    hit = hit_on(surface, ray.direction, ray.t, ray.time, test.shift, test.has_shading_normals)
    return textured_material(test.table, test.form, row + test.first_word, hit, reports)[0], hit.front_face


def is_passed(vertex: Vertex, camera_depth: int = 0) -> bool:
    """Decide, by the stochastic alpha test, whether a path passes through the side of the surface that it meets."""
    return has_alpha(vertex.form) and vertex.sampler.get_1d("alpha") >= alpha_to_path(vertex, camera_depth)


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
