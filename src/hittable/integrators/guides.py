"""What is done at a surface for the albedo pass, and for the two pictures that guide the denoiser."""

import enum
from typing import Any

from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Form
from hittable.compiler.objects.methods import TRIPLE, has, invoke
from hittable.kernel import Vec3, clamp, unit
from hittable.sampling import sampler
from hittable.wavefront.job import JOB
from hittable.wavefront.shaders import glows, is_evaluated
from hittable.wavefront.vertex import SCATTER, Vertex, is_black, is_sound, scatter_into, slips_through, vertex_of
from hittable.wavefront.wave import Features, Wave, deposit, each_sorted, wave_in

_MOST_MIRRORS = 4


class Guide(enum.Enum):
    """The denoiser's two guides look on through mirrors and glass, so that what shows in those stays sharp."""

    ALBEDO_PASS = enum.auto()
    ALBEDO = enum.auto()
    NORMAL = enum.auto()


def show(first: Pointer, second: Pointer, form: Form, features: Features, guide: Guide) -> None:
    each_sorted(wave_in(second), first.cast(JOB)[0], _show, form, features, guide)


def _show(item: Any, wave: Wave, job: Any, form: Form, features: Features, guide: Guide) -> None:
    vertex = vertex_of(item, job, form, features)
    if slips_through(vertex, wave, features) or is_black(vertex):
        return
    material, path, ray, hit = vertex.material, vertex.path, vertex.ray, vertex.hit
    u = sampler.uniforms(path.key, path.order, sampler.SCATTER)
    if guide is not Guide.ALBEDO_PASS and not is_evaluated(form) and _is_mirrored(vertex, wave, u, features):
        return
    if guide is Guide.NORMAL:
        deposit(wave, path.slot, hit.normal)
        return
    if has(form.cls, "albedo_at"):
        albedo = invoke(material, "albedo_at", TRIPLE, ray, hit)
    else:
        albedo = invoke(material, "scatter", SCATTER, ray, hit, u).attenuation
    if guide is Guide.ALBEDO and glows(form):
        albedo = clamp(albedo + invoke(material, "emitted", TRIPLE, ray, hit))
    if is_sound(wave, job, form, path.slot, albedo):
        deposit(wave, path.slot, path.throughput * albedo)


def _is_mirrored(vertex: Vertex, wave: Wave, u: Vec3, features: Features) -> bool:
    """Send the path on if its direction owes nothing to u.x and u.y."""
    material, path = vertex.material, vertex.path
    scatter, other = [invoke(material, "scatter", SCATTER, vertex.ray, vertex.hit, Vec3(x, x, u.z)) for x in (0.3, 0.8)]
    goes_on = scatter.direction == other.direction and max(scatter.attenuation) > 0.0 and path.depth < _MOST_MIRRORS
    if goes_on:
        path = path._replace(throughput=path.throughput * scatter.attenuation)
        scatter_into(wave.paths, vertex, path, scatter._replace(direction=unit(scatter.direction)), features)
    return bool(goes_on)
