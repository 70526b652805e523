"""What integrators do with a camera ray that ends on a shadow catcher.

The catcher turns white and is shaded twice, into two planes of the film: once in the scene as it is, for the light that
it receives, and once for reference, with rays that pass through objects. The film divides the first by the second. Both
draw the same random numbers, so where neither meets an object their ratio is exactly 1.

An object is any surface but a catcher, or one that emits so brightly that it is a light.
"""

from collections.abc import Callable, Sequence
from typing import Any

from hittable.compiler.codegen.structures import Record, staged
from hittable.compiler.objects.forms import pack
from hittable.compiler.objects.methods import TRIPLE, invoke
from hittable.compiler.targets.parameters import Const
from hittable.film.film import Plane
from hittable.film.tiling import MOST_SLOTS
from hittable.kernel import Hit, Ray, Vec3
from hittable.materials.shadow_catcher import ShadowCatcher
from hittable.runtime.program import ENGINE, Stage
from hittable.runtime.queues import Item, each_item
from hittable.wavefront.alpha import alpha_tested, is_passed
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.lights.environment import EnvironmentLight, radiance_toward
from hittable.wavefront.materials import MaterialGroup, MaterialTable, is_emissive, lazy_material
from hittable.wavefront.media import AIR, MEDIA
from hittable.wavefront.path_state import FIRST_REFERENCE_SLOT, Path
from hittable.wavefront.stages.shadows import PASSED
from hittable.wavefront.vertex import Vertex
from hittable.wavefront.wave import Wave, add_radiance, check_finite, coverage_of

Shade = Callable[[Vertex], None]
_BEHIND, _RECEIVED, _REFERENCE = MOST_SLOTS * Plane.BEHIND, MOST_SLOTS * Plane.RECEIVED, FIRST_REFERENCE_SLOT
"""Where the slots of each plane begin."""


def is_reference(path: Path) -> bool:
    """Return whether a path measures the light that a catcher would get without the objects."""
    return bool(path.slot >= _REFERENCE)


def catch(vertex: Vertex, environment: EnvironmentLight, coverage: float = 1.0) -> None:
    """Show a camera ray what the catcher hides. Later stages find a white surface, and add to the light received."""
    item, path = vertex.item, vertex.path
    if path.depth > 0:
        return
    behind = radiance_toward(environment, item.ray.direction) if environment.is_seen else Vec3(0.0, 0.0, 0.0)
    if check_finite(vertex.wave, path.slot, environment.background.form, behind):
        weight = coverage_of(vertex.wave, path.throughput) * coverage
        behind *= path.throughput * coverage if vertex.wave.has_volumes else weight
        add_radiance(vertex.wave, path.slot + _BEHIND, behind, weight)
    item.set_words("fields", pack(vertex.form, _white(vertex.material)))
    item.slot, item.emission_weight = path.slot + _RECEIVED, 0.0


def catch_unless_passed(vertex: Vertex, environment: EnvironmentLight) -> None:
    if not is_passed(vertex):
        catch(vertex, environment)


@staged
def _white(material: Any) -> Record:
    return Record(material.cls, material.values | {"albedo": Vec3(1.0, 1.0, 1.0)})


def uncaught(vertex: Vertex) -> Vertex:
    """Return a vertex as it was before `catch`, for the share of its ray that passes through the surface."""
    return _in_plane(vertex, 0) if vertex.path.depth == 0 else vertex


def _in_plane(vertex: Vertex, first_slot: int) -> Vertex:
    return vertex._replace(path=vertex.path.replace(slot=first_slot + vertex.path.slot % MOST_SLOTS))


def shade_for_reference(vertex: Vertex, shade: Shade) -> None:
    """At a catcher, begin the reference path of a camera ray that has been caught, or go on with one."""
    if vertex.path.slot >= (_RECEIVED if vertex.path.depth == 0 else _REFERENCE):
        if vertex.wave.carries(MEDIA):  # a solid around the camera is an object too
            vertex = vertex._replace(path=vertex.path.replace(media=AIR))
        shade(_in_plane(vertex, _REFERENCE))


def shade_unless_reference(vertex: Vertex, shade: Shade) -> None:
    """Shade a vertex as usual. Of an object, a reference path sees only the light that it emits."""
    if not is_reference(vertex.path):
        shade(vertex)
    elif not isinstance(vertex.material, ShadowCatcher):
        _meet_for_reference(vertex._replace(path=vertex.path.replace(throughput=vertex.item.throughput)))  # unabsorbed


def _meet_for_reference(vertex: Vertex) -> None:
    if is_emissive(vertex.form) and _is_light(vertex.material, vertex.ray, vertex.hit):
        alpha_tested(vertex, _add_emission)
        return
    if not is_passed(vertex):
        _add_emission(vertex)
    vertex.pass_through(vertex.wave.paths, vertex.path.throughput)


def _add_emission(vertex: Vertex) -> None:
    vertex.add_emission(vertex.item.emission_weight)


def _is_light(material: Any, ray: Ray, hit: Hit) -> bool:
    """Return whether a surface is brighter than white. One that is not, such as an unlit model, must cast shadows."""
    return bool(max(invoke(material, "emitted", TRIPLE, ray, hit)) > 1.0)


def object_filters(wave: Wave, table: MaterialTable, groups: Sequence[MaterialGroup]) -> list[Stage]:
    """List the filters that let shadow rays through objects."""
    rays, kept = wave.shadow_rays, [group for group in groups if group.is_shadow_catcher or group.is_emissive]
    return [
        each_item(ENGINE, rays, _pass_other_groups, tuple(group.number for group in kept)),
        *(each_item(x.form.title, rays, _pass_unless_light, wave, table, x) for x in kept if not x.is_shadow_catcher),
    ]


def _pass_other_groups(item: Item, groups: Const[tuple[int, ...]]) -> None:
    if item.group not in groups:
        item.group = PASSED


def _pass_unless_light(item: Item, wave: Wave, table: MaterialTable, group: MaterialGroup) -> None:
    if item.group == group.number:
        ray = item.ray
        hit = hit_on(item.surface, ray.direction, ray.t, ray.time, group.shift, wave.has_shading_normals)
        material = lazy_material(table, group.form, item.row, hit)
        if not _is_light(material, Ray(ray.origin + group.shift, ray.direction), hit):
            item.group = PASSED
