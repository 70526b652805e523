"""A user's `radiance` as a kernel. A call that traces a ray or samples a light queues a request and suspends."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from hittable.accel.intersect.surfaces import largest
from hittable.compiler.codegen.dtypes import F32, U32
from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.structures import Maybe, Symbolic, staged
from hittable.compiler.frontend.interpreter import call
from hittable.compiler.intrinsics.coroutines import Coroutine, StoreFrame
from hittable.compiler.intrinsics.lanes import active_bits, lane, lowest_bit, where
from hittable.compiler.intrinsics.random_sources import draw_triple
from hittable.compiler.objects.methods import TRIPLE, all_finite, invoke
from hittable.integrators.custom.context import GONE, Context
from hittable.integrators.custom.distant_lights import distant_pdf, distant_radiance
from hittable.integrators.custom.materials import HitMaterial, checked
from hittable.kernel import Hit, Ray, Vec3, dot, length
from hittable.materials.lobes import BLACK, WHITE
from hittable.runtime.queues import Item, Queue, for_each
from hittable.sampling import sobol
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.path_state import COMMON_STATE, PASSED_FACES, read_path, write_path
from hittable.wavefront.stages.sorting import NO_GROUP
from hittable.wavefront.vertex import short_of
from hittable.wavefront.wave import add_radiance, check_finite, is_nonzero, set_ray

_OWN_KEYS = 0x6A09E667
"""This makes keys that no dimension of a vertex has."""


def resume(queue: Queue, context: Context) -> None:
    """Empty a queue of paths whose requests have been answered, and run each up to its next request or its end."""
    for_each(queue, lambda item: _resume_item(item, context))
    queue.count[0] = 0


def _resume_item(item: Item, context: Context) -> None:
    waiting = active_bits(item.point != GONE)
    while waiting:
        first = lowest_bit(waiting)
        point = lane(item.point, first)
        waiting &= ~active_bits(item.point == point)
        if item.point == point:
            _enter(item, context, point, first)


@staged
def _enter(item: Item, context: Context, point: Any, first: Any) -> None:
    session, integrator = _Session(item, context), context.integrator[0]
    body = functools.partial(call, _follow, session, integrator, CompiledSceneView(session))
    session.coroutine.run(body, point, functools.partial(item.words, "frame"), first)


def _follow(session: Any, integrator: Any, scene: Any) -> None:
    context, item, path = session.parts()
    ray = Ray(item.ray.origin + context.shift, item.ray.direction)
    radiance = invoke(integrator, "radiance", TRIPLE, ray, scene, source=session)
    if check_finite(context.wave, path.slot, integrator, radiance):
        add_radiance(context.wave, path.slot, radiance * path.throughput)


class _Session:
    """One run of the coroutine for an item, and the source of its random numbers.

    `path` is as the item has it, since a path's own columns change only while it waits. The anchor is the last hit, in
    the accelerator's frame, and the offset along its normal that clears its rounding error.
    """

    def __init__(self, item: Item, context: Context) -> None:
        self.item, self.context, self.coroutine = item, context, Coroutine()
        self.path = call(read_path, item, COMMON_STATE)
        self._time = item.ray.time
        self._triples = self.coroutine.variable(U32, 0)
        self._anchor = [self.coroutine.variable(F32, x) for x in (*item.ray.origin, 0.0, 0.0, 0.0)]

    @staged
    def parts(self) -> tuple[Context, Item, Any]:
        return self.context, self.item, self.path

    def draw(self) -> Any:
        """Numbers come in stratified triples. What is left of one serves only the block that drew it."""
        out = emitter()
        block, numbers = out.draws or (None, ())
        if block is not out.block or not numbers:
            self._triples.set((count := self._triples.get()) + 1)
            numbers = sobol.sample_3d(sobol.mixed(self.path.key ^ _OWN_KEYS) + count * 0x2545F491, self.path.order, 0)
        out.draws = out.block, numbers[1:]
        return numbers[0]

    def align(self) -> None:
        emitter().draws = None

    @staged
    def anchor(self) -> tuple[Vec3, Vec3]:
        numbers = [variable.get() for variable in self._anchor]
        return Vec3(*numbers[:3]), Vec3(*numbers[3:])  # type: ignore[arg-type]

    @staged
    def begin_vertex(self, point: Vec3, offset: Vec3) -> None:
        for variable, number in zip(self._anchor, (*point, *offset), strict=True):
            variable.set(number)

    @staged
    def request(self, kind: str, queue: Queue, fill: Callable[[Item], None]) -> None:
        """Suspend the active lanes in a queue. Each request for a hit begins a vertex, with its own random numbers."""
        path = self.path
        if kind == "hit":
            path = path.replace(depth=path.depth + 1, key=call(self.context.wave.sampler(path).next_key))
            self._triples.set(0)

        def push(point: int) -> StoreFrame:
            item = queue.push()
            call(write_path, item, COMMON_STATE, path)
            call(fill, item)
            if self.context.wave.has_time:
                item.ray.time = self._time
            item.point = point
            return functools.partial(item.set_words, "frame")

        self.coroutine.suspend(kind, push)


@dataclass(frozen=True, eq=False)
class CompiledSceneView(Symbolic):
    """The `scene` that a compiled integrator is given."""

    _session: _Session

    suspends = True

    def python_class(self) -> type:
        return type(self)

    def hit(self, ray: Ray, t_min: Any = 0.0, t_max: Any = math.inf) -> Any:
        limits = checked("hit", "t_min", t_min, float), checked("hit", "t_max", t_max, float)
        return call(_hit, self._session, checked("hit", "ray", ray, Ray), *limits)

    def background(self, direction: Vec3) -> Any:
        return call(distant_radiance, self._session.context, checked("background", "direction", direction, Vec3))

    def sample_light(self, hit: Hit, u: Vec3 | None = None) -> Any:
        u = draw_triple() if u is None else checked("sample_light", "u", u, Vec3)
        return call(_sample_light, self._session, checked("sample_light", "hit", hit, Hit), u)

    def light_pdf(self, ray: Ray, hit: Hit | None) -> Any:
        emitter().reads.add("Scene.light_pdf")
        if hit is not None:
            checked("light_pdf", "hit", hit.value if isinstance(hit, Maybe) else hit, Hit)
        return call(_light_pdf, self._session.context, checked("light_pdf", "ray", ray, Ray), hit)

    def transmittance(self, ray: Ray, distance: Any = math.inf) -> Any:
        arguments = checked("transmittance", "ray", ray, Ray), checked("transmittance", "distance", distance, float)
        return call(_transmittance, self._session, *arguments)


def _origin_of(session: Any, origin: Vec3, direction: Vec3) -> Vec3:
    """Return a ray's origin in the accelerator's frame. One at the last hit leaves it cleanly, at full precision."""
    context, (point, offset) = session.parts()[0], session.anchor()
    if context.is_far:
        is_at_hit = largest(origin - (point + context.shift)) <= 2.0**-20 * largest(origin) + 2.0 * largest(offset)
        origin -= context.shift
    else:
        is_at_hit = origin == point
    return where(is_at_hit, point + where(dot(direction, offset) < 0.0, -offset, offset), origin)  # type: ignore[no-any-return]


def _hit(session: Any, ray: Ray, t_min: float, t_max: float) -> Hit | None:
    context, item, _ = session.parts()
    wave, scale = context.wave, length(ray.direction)
    direction = ray.direction * (1.0 / scale)
    origin = _origin_of(session, ray.origin, direction) + t_min * ray.direction
    if not (all_finite(origin, direction) & (t_min < t_max)):
        return None

    def fill(request: Item) -> None:
        set_ray(request, origin, direction, wave.first_cursor, (t_max - t_min) * scale)
        if wave.carries(PASSED_FACES):
            request.passed_faces = 0

    session.request("hit", wave.paths, fill)
    if item.group == NO_GROUP:
        return None
    surface, shift = item.surface, context.shift if context.is_far else Vec3(-0.0, -0.0, -0.0)
    hit = hit_on(
        surface, item.ray.direction, t_min + item.ray.t / scale, item.ray.time, shift, wave.has_shading_normals
    )
    session.begin_vertex(surface.point, surface.error * surface.normal)
    return replace(hit, material=HitMaterial(session, item.group, item.row, (surface.point, hit.point), item.light.pdf))


def _sample_light(session: Any, hit: Hit, u: Vec3) -> tuple[Vec3, float, Vec3, float]:
    context, item, _ = session.parts()
    if not context.has_lights:
        return hit.normal, 0.0, BLACK, 0.0
    point = hit.point
    if context.is_far:
        point = (
            point - context.shift
            if hit.material is None
            else hit.material._points[0] + (point - hit.material._points[1])
        )

    def fill(request: Item) -> None:
        request.surface.point, request.light_u = point, u

    session.request("light", context.light_requests, fill)
    light = item.light
    if not is_nonzero(light.value):
        return hit.normal, 0.0, BLACK, 0.0
    if light.is_distant:
        pdf = distant_pdf(context, light.target) if context.suns and light.pdf > 0.0 else light.pdf
        return light.target, math.inf, light.value, pdf
    # From where `spawn` starts, or a shadow ray that grazes its light might meet it.
    offset = light.target - _spawned_from(hit, point, light.target - point)
    distance = length(offset)
    return offset * (1.0 / distance), distance, light.value, light.pdf


def _spawned_from(hit: Hit, point: Vec3, direction: Vec3) -> Vec3:
    return replace(hit, point=point).spawn(direction).origin


def _light_pdf(context: Context, ray: Ray, hit: Hit | None) -> Any:
    if hit is None:
        return distant_pdf(context, ray.direction)
    return 0.0 if hit.material is None else hit.material._light_pdf


def _transmittance(session: Any, ray: Ray, distance: float) -> Vec3:
    context, item, _ = session.parts()
    scale = length(ray.direction)
    direction, distance = ray.direction * (1.0 / scale), distance * scale
    origin = _origin_of(session, ray.origin, direction)
    if distance < math.inf:
        distance = short_of(origin + distance * direction, distance)
    if not (all_finite(origin, direction) & (distance > 0.0)):
        return WHITE

    def fill(request: Item) -> None:
        request.ray.origin, request.ray.direction, request.ray.t = origin, direction, distance

    session.request("shadow", context.shadow_requests, fill)
    return item.light.value  # type: ignore[no-any-return]
