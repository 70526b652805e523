"""The stages of Whitted's ray tracer. None of them uses a random number."""

from typing import Any

from hittable.accel.rays import transposed_times
from hittable.compiler.intrinsics.blocks import fetch_and_add
from hittable.compiler.intrinsics.columns import CAPACITY, Span, append, each
from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Form
from hittable.compiler.objects.methods import NUMBER, TRIPLE, has, invoke
from hittable.kernel import Vec3, clamp, unit
from hittable.kernel.scatter import Scatter
from hittable.wavefront.job import JOB
from hittable.wavefront.vertex import (
    SCATTER,
    Vertex,
    add_emission,
    coverage,
    is_black,
    is_caught,
    is_lit,
    is_sound,
    pass_through,
    scatter_into,
    send_shadow,
    toward_light,
    vertex_of,
)
from hittable.wavefront.wave import (
    MOST_BRANCHES,
    Features,
    Rays,
    Wave,
    aim,
    branches_of,
    deposit,
    each_sorted,
    read_path,
    wave_in,
    write_path,
)

LEAST_WEIGHT = 1 / 512
_MIDDLE = Vec3(0.5, 0.5, 0.5)
_NOTHING = Scatter(Vec3(0.0, 0.0, 1.0), Vec3(0.0, 0.0, 0.0))


def shade(first: Pointer, second: Pointer, form: Form, features: Features) -> None:
    """Add emission and ambient light, and leave the branches to be followed."""
    each_sorted(wave_in(second), first.cast(JOB)[0], _shade, form, features)


def _covered(vertex: Vertex) -> Vertex:
    throughput = vertex.path.throughput * coverage(vertex.material, vertex.hit.front_face)
    return vertex._replace(path=vertex.path._replace(throughput=throughput))


def _shade(item: Any, wave: Wave, job: Any, form: Form, features: Features) -> None:
    whole, waiting = vertex_of(item, job, form, features), branches_of(wave)
    vertex = _covered(whole)
    path = vertex.path
    if features.cut_outs:
        rest = whole.path.throughput - path.throughput
        if _is_worth_following(rest, path.eta, waiting):
            pass_through(whole, path._replace(throughput=rest), waiting, features)
    add_emission(vertex, wave, job, form, 1.0)
    if path.depth >= job.bounces or is_black(vertex) or is_caught(vertex):
        return
    albedo, branches = _lobes(vertex, form)
    if not is_sound(wave, job, form, path.slot, albedo, [branch.attenuation for branch in branches]):
        return
    ambient = job.mean_ambient + transposed_times(job.ambient, vertex.hit.normal)
    matte = albedo - branches[0].attenuation - branches[1].attenuation
    deposit(wave, path.slot, path.throughput * clamp(matte, 0.0, 1e30) * clamp(ambient, 0.0, 1e30))
    for branch in branches:
        throughput = path.throughput * branch.attenuation * (1.0 / (branch.eta * branch.eta))
        if _is_worth_following(throughput, path.eta * branch.eta, waiting):
            branch = branch._replace(direction=unit(branch.direction))
            if is_sound(wave, job, form, path.slot, branch.direction):
                scatter_into(waiting, vertex, path._replace(throughput=throughput), branch, features)


def _is_worth_following(throughput: Vec3, eta: float, waiting: Rays) -> bool:
    count = fetch_and_add(waiting.count, 0)  # on a GPU, other threads are adding to it
    return max(throughput) * eta * eta >= LEAST_WEIGHT and count < MOST_BRANCHES - CAPACITY


def _lobes(vertex: Vertex, form: Form) -> tuple[Vec3, tuple[Scatter, Scatter]]:
    """The albedo and the two branches. Without `specular`, a `scatter` that ignores its u.x and u.y is one branch."""
    material, ray, hit = vertex.material, vertex.ray, vertex.hit
    typical = invoke(material, "scatter", SCATTER, ray, hit, _MIDDLE)
    albedo = invoke(material, "albedo_at", TRIPLE, ray, hit) if has(form.cls, "albedo_at") else typical.attenuation
    if has(form.cls, "specular"):
        return albedo, invoke(material, "specular", (SCATTER, SCATTER), ray, hit)
    other = invoke(material, "scatter", SCATTER, ray, hit, Vec3(0.3, 0.8, 0.5))
    return albedo, (typical if typical.pdf == 0.0 and typical.direction == other.direction else _NOTHING, _NOTHING)


def add_light(first: Pointer, second: Pointer, form: Form, features: Features) -> None:
    each_sorted(wave_in(second), first.cast(JOB)[0], _add_light, form, features)


def _add_light(item: Any, wave: Wave, job: Any, form: Form, features: Features) -> None:
    vertex = _covered(vertex_of(item, job, form, features))
    if vertex.path.depth < job.bounces and is_lit(item.light.value) and not (is_black(vertex) or is_caught(vertex)):
        direction = toward_light(vertex)
        value = invoke(vertex.material, "evaluate", (TRIPLE, NUMBER), vertex.ray, vertex.hit, direction)[0]
        if is_sound(wave, job, form, vertex.path.slot, value) and is_lit(value):
            send_shadow(wave, vertex, direction, value * vertex.path.throughput * item.light.value, features)


def take_turn(first: Pointer, second: Pointer) -> None:
    """Give every path the light whose turn it is."""
    each_sorted(wave_in(second), first.cast(JOB)[0], _take_turn)


def _take_turn(item: Any, wave: Wave, _: Any) -> None:
    item.light.source, item.light.chance = wave.unit.turn, 1.0


def next_turn(first: Pointer, second: Pointer) -> bool:
    work = wave_in(second).unit
    work.turn = work.turn + 1 if work.turn + 1 < first.cast(JOB)[0].distant_count else 0
    return bool(work.turn)


def resume(_: Pointer, second: Pointer, features: Features) -> None:
    """Move the latest branches into the wave, which is empty. Going depth first keeps the stack short."""
    wave = wave_in(second)
    waiting = branches_of(wave)
    end = waiting.count[0]
    waiting.count[0] = start = max(end - CAPACITY, 0)
    each(start, end, _resume, waiting, wave, features)


def _resume(span: Span, waiting: Rays, wave: Wave, features: Features) -> None:
    old, new = waiting.items[span], wave.paths.items[append(wave.paths.count)]
    ray = old.ray
    aim(new, ray.origin, ray.direction, features, after=(ray.t_min, ray.after_placement, ray.after_primitive))
    write_path(new, read_path(old), features)
