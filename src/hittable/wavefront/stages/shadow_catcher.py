"""The stages for camera rays that end on a shadow catcher.

Each adds the direct light that the catcher would get with nothing in the way, and sends a shadow ray that adds the same
again if it arrives. The film divides the two, so that where nothing casts a shadow there is no noise either.
"""

import enum
import math
from typing import Any

from hittable.accel.rays import times, transposed_times
from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.objects.methods import TRIPLE, invoke
from hittable.kernel import Vec3, dot, sample_cosine
from hittable.sampling import sampler
from hittable.wavefront.job import JOB
from hittable.wavefront.stages.textures import LUMINANCE
from hittable.wavefront.vertex import (
    Vertex,
    add_shadow,
    coverage,
    departure,
    is_lit,
    is_sound,
    send_shadow,
    slips,
    toward_light,
    vertex_of,
)
from hittable.wavefront.wave import BEHIND, LIGHT, Features, Wave, deposit, each_sorted, wave_in


class Ambient(enum.Enum):
    """How the background lights a catcher."""

    AS_A_LIGHT = enum.auto()
    TRACED = enum.auto()
    EVEN = enum.auto()
    """As in `whitted`: it casts no shadows."""
    OCCLUSION = enum.auto()
    """As in `ao`: white, and blocked only from nearby."""


def catch_light(first: Pointer, second: Pointer, form: Form, features: Features) -> None:
    each_sorted(wave_in(second), first.cast(JOB)[0], _catch_light, form, features)


def _catch_light(item: Any, wave: Wave, job: Any, form: Form, features: Features) -> None:
    if item.state.depth == 0 and job.bounces > 0 and is_lit(item.light.value):
        vertex = vertex_of(item, job, form, features)
        direction, path = toward_light(vertex), vertex.path._replace(slot=vertex.path.slot + LIGHT)
        light = dot(item.light.value, LUMINANCE) * dot(direction, vertex.hit.normal) * (1.0 / math.pi)
        if light > 0.0:
            deposit(wave, path.slot, Vec3(0.0, light, 0.0))
            send_shadow(wave, vertex._replace(path=path), direction, Vec3(light, 0.0, 0.0), features)


def catch_background(
    first: Pointer, second: Pointer, form: Form, background: Form, ambient: Ambient, features: Features
) -> None:
    """Add what is seen behind the catcher, and the background's light on it."""
    each_sorted(wave_in(second), first.cast(JOB)[0], _catch_background, form, background, ambient, features)


def _catch_background(
    item: Any, wave: Wave, job: Any, form: Form, background: Form, ambient: Ambient, features: Features
) -> None:
    if item.state.depth > 0:
        return
    vertex = vertex_of(item, job, form, features)
    path, share = vertex.path, vertex.path.throughput.y
    if ambient is Ambient.EVEN:
        share *= coverage(vertex.material, vertex.hit.front_face)
    elif slips(vertex, features):
        return
    behind = Vec3(0.0, 0.0, 0.0) if features.transparent else _radiance(job, background, item.ray.direction)
    if is_sound(wave, job, background, path.slot, behind):
        deposit(wave, path.slot + BEHIND, behind * share, share)
    if ambient is Ambient.EVEN:
        light = max(dot(job.mean_ambient + transposed_times(job.ambient, vertex.hit.normal), LUMINANCE), 0.0)
        deposit(wave, path.slot + LIGHT, Vec3(light, light, 0.0))
    elif ambient is not Ambient.AS_A_LIGHT:
        _trace_ambient(vertex, wave, job, background, ambient, features)


def _trace_ambient(
    vertex: Vertex, wave: Wave, job: Any, background: Form, ambient: Ambient, features: Features
) -> None:
    path = vertex.path
    direction = sample_cosine(vertex.hit.normal, sampler.uniforms(path.key, path.order, sampler.SCATTER))
    if ambient is Ambient.OCCLUSION:
        light, reach = 1.0, job.ao_distance
    else:
        light, reach = dot(_radiance(job, background, direction), LUMINANCE) * (job.bounces > 0), math.inf
    if is_sound(wave, job, background, path.slot, light) and light > 0.0:
        deposit(wave, path.slot + LIGHT, Vec3(0.0, light, 0.0))
        origin = departure(vertex, direction, features)[0]
        add_shadow(wave, origin, direction, reach, Vec3(light, 0.0, 0.0), path.slot + LIGHT)


def _radiance(job: Any, form: Form, direction: Vec3) -> Any:
    background = unpack(form, job.rows.words(word_count(form)))
    return invoke(background, "radiance", TRIPLE, times(job.to_background, direction))
