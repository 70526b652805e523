"""Tracking a ray through one interval of one volume: sampling a collision, or estimating the transmittance.

Volumes that overlap are tracked one by one. The nearest of their collisions is the ray's, and their transmittances
multiply (Kutz and others, 2017). Densities in colour are sampled by one channel, and weighted by MIS among the three.
"""

import math
from typing import Any, NamedTuple

from hittable.accel.traverse.shape_bvh import in_instance
from hittable.compiler.intrinsics.lanes import f32, i32, u32, where
from hittable.kernel import Vec3, clamp
from hittable.kernel.sampling import ALMOST_ONE
from hittable.materials.lobes import BLACK, WHITE
from hittable.runtime.queues import Item
from hittable.sampling import sobol
from hittable.wavefront.volume_layouts import VolumeTable
from hittable.wavefront.volumes.density import Density, density_at, words_of

_JUST_OVER = 1.0 + 2.0**-23
_FAINT = 0.125
"""Below this transmittance, Russian roulette may end a shadow ray."""


class _Walk(NamedTuple):
    """A ray's place in a majorant grid. `crossings` has the t of the next cell along each axis."""

    t: float
    cell: Any
    crossings: Vec3


class _Ray(NamedTuple):
    """An interval of a ray in a volume's box. `offset` and `direction` are in the coordinates of its textures."""

    item: Item
    entry: Any
    words: Any
    offset: Vec3
    direction: Vec3
    spacing: Vec3
    strides: tuple[Any, ...]
    end: float


def box_span(entry: Any, origin: Vec3, direction: Vec3) -> tuple[float, float]:
    """Return where a ray enters and leaves a volume's box."""
    place, _, inverse = _in_cells(entry, *in_instance(entry, origin, direction, None))
    return _span(entry, place, inverse)


def _in_cells(entry: Any, offset: Vec3, direction: Vec3) -> tuple[Vec3, Vec3, Vec3]:
    speed = direction * entry.cell_scale
    return offset * entry.cell_scale, speed, Vec3(*[1.0 / where(abs(x) < 1e-20, 1e-20, x) for x in speed])


def _span(entry: Any, place: Vec3, inverse: Vec3) -> tuple[float, float]:
    planes = list(zip(-place * inverse, (float(entry.cells) - place) * inverse, strict=True))
    return max([min(a, b) for a, b in planes]), min([max(a, b) for a, b in planes])


def track(item: Item, table: VolumeTable, density: Density, is_alone: bool, number: int, is_shadow: bool) -> None:
    """Track an item's interval, if it is in a volume of this density. One that `is_alone` has the entry `number`."""
    interval = item.interval
    if interval.group != density.group:
        return
    entry = table.entries[number if is_alone else interval.volume]
    words = words_of(density, entry.row if is_alone else entry.row + entry.step * interval.primitive)
    start, end = interval.start, min(interval.end, item.length)
    key = sobol.mixed(item.key + u32(item.crossed + 1))
    if not density.varies:
        sigma = density_at(density, words, BLACK, BLACK, 0, False)[0] * interval.count
        if is_shadow:
            item.weight *= _exp(sigma * min(start - end, 0.0))
        else:
            _sample_uniform(item, sigma, start, end, key)
        return
    ray, walk = _begin(item, entry, words, start, end, item.ray.time if table.has_motion else None)
    if walk.t < ray.end:
        (_ratio_tracking if is_shadow else _delta_tracking)(ray, walk, table, density, key)


def _exp(x: Vec3) -> Vec3:
    return Vec3(math.exp(x.x), math.exp(x.y), math.exp(x.z))


def _of_channel(color: Vec3, channel: int) -> Any:
    return where(channel == 0, color.x, where(channel == 1, color.y, color.z))


def _is_grey(color: Vec3) -> Any:
    return (color.x == color.y) & (color.y == color.z)


def _uniform(state: Any) -> Any:
    return f32(i32(sobol.mixed(state) >> 8)) * 2.0**-24


def _collide(item: Item, t: float) -> None:
    item.length, item.collision.volume, item.collision.primitive = t, item.interval.volume, item.interval.primitive
    item.collision.count = item.interval.count


def _weigh(item: Item, weight: Vec3, pdf_ratios: Vec3, until: float) -> None:
    item.weight, item.pdf_ratios = item.weight * weight, item.pdf_ratios * pdf_ratios
    item.weighted_until = max(item.weighted_until, until)


def _sample_uniform(item: Item, sigma: Vec3, start: float, end: float, key: Any) -> None:
    own = _of_channel(sigma, item.channel)
    t = start - math.log(1.0 - sobol.sample_1d(key, item.order, 0)) / own
    collides = (t <= end) & (own > 0.0)
    if collides:
        _collide(item, t)
    if not _is_grey(sigma):
        stop = where(collides, t, end)
        ratios = _exp((own - sigma) * max(stop - start, 0.0)) * where(collides, sigma * (1.0 / own), WHITE)
        _weigh(item, ratios, ratios, stop)


def _begin(item: Item, entry: Any, words: Any, start: float, end: float, time: float | None) -> tuple[_Ray, _Walk]:
    offset, direction = in_instance(entry, item.ray.origin, item.ray.direction, time)
    (place, speed, inverse), cells = _in_cells(entry, offset, direction), entry.cells
    enter, leave = _span(entry, place, inverse)
    start = max(start, enter)
    cell = [x // 1.0 for x in clamp(place + start * speed, 0.0, float(cells - 1))]
    crossings = (Vec3(*[k + where(x > 0.0, 1.0, 0.0) for k, x in zip(cell, inverse, strict=True)]) - place) * inverse
    strides = tuple([where(x > 0.0, k, -k) for x, k in zip(inverse, (cells * cells, cells, 1), strict=True)])
    walk = _Walk(start, (int(cell[0]) * cells + int(cell[1])) * cells + int(cell[2]), crossings)
    return _Ray(item, entry, words, offset, direction, abs(inverse), strides, min(end, leave)), walk


def _advance(
    ray: _Ray, walk: _Walk, table: VolumeTable, depth: float, is_residual: bool
) -> tuple[_Walk, Any, Any, Any]:
    """Go on by an optical depth of the majorant, or of its excess over the cell's least density, or past the end.

    Also returns that least density and the majorant where it stops, and the optical depth of the former on the way.
    """
    (t, cell, crossings), entry, count, control = walk, ray.entry, ray.item.interval.count, 0.0
    steps_left = 3 * entry.cells  # far away, rounding may keep the crossings from growing
    while True:
        low, high = table.cells[entry.first_cell + min(max(cell, 0), entry.cells * entry.cells * entry.cells - 1)]
        low, high, leave = low * count * is_residual, high * count, min(crossings)
        span = max(leave - t, 0.0)
        has_arrived = depth < span * (high - low)
        step = where(has_arrived, depth / (high - low), span)
        control += low * min(step, ray.end - t)
        t, depth = max(where(has_arrived, t + step, leave), t * _JUST_OVER), depth - span * (high - low)
        steps_left -= 1
        if has_arrived | (t >= ray.end) | (steps_left < 0):
            return _Walk(where(has_arrived, t, math.inf), cell, crossings), low, high, control
        is_x = crossings.x == leave
        is_y = (crossings.y == leave) & (crossings.x != leave)
        cell += where(is_x, ray.strides[0], where(is_y, ray.strides[1], ray.strides[2]))
        crossings += Vec3(*[where(x, y, 0.0) for x, y in zip((is_x, is_y, is_x == is_y), ray.spacing, strict=True)])


def _density(ray: _Ray, density: Density, t: float) -> Vec3:
    item, local = ray.item, ray.entry.low + (ray.offset + t * ray.direction)
    point, interval = item.ray.origin + t * item.ray.direction, item.interval
    return clamp(density_at(density, ray.words, point, local, interval.primitive, True)[0], 0.0, 1e30) * interval.count  # type: ignore[no-any-return]


def _delta_tracking(ray: _Ray, walk: _Walk, table: VolumeTable, density: Density, key: Any) -> None:
    """Weighted delta tracking. Where the density passes the majorant, a null collision has a negative weight."""
    item = ray.item
    u, choice = sobol.sample_1d(key, item.order, 0), sobol.sample_1d(key, item.order, 1)
    state = key ^ sobol.mixed(item.order)
    while True:
        walk, _, majorant, _ = _advance(ray, walk, table, -math.log(1.0 - u), False)
        if not walk.t <= ray.end:
            return
        real = _density(ray, density, walk.t) * (1.0 / majorant)
        chance = real.x
        collides = choice < chance
        if not (_is_grey(real) & (chance <= 1.0)):
            chances = real / (real + abs(1.0 - real))
            chance = _of_channel(chances, item.channel)
            collides = choice < chance
            inverse = 1.0 / where(collides, chance, 1.0 - chance)
            weight, ratios = where(collides, (real, chances), (1.0 - real, 1.0 - chances))
            _weigh(item, weight * inverse, ratios * inverse, walk.t)
        if collides:
            _collide(item, walk.t)
            return
        state = sobol.advanced(state, 1)
        u, choice = _uniform(state), min((choice - chance) / (1.0 - chance), ALMOST_ONE)  # which stays stratified


def _ratio_tracking(ray: _Ray, walk: _Walk, table: VolumeTable, density: Density, key: Any) -> None:
    """Residual ratio tracking (Novák and others, 2014), with each cell's least density as the control."""
    item = ray.item
    state, weight = key ^ sobol.mixed(item.order), item.weight
    u, survivor = sobol.sample_1d(key, item.order, 0), sobol.sample_1d(key, item.order, 1)
    threshold = survivor * _FAINT
    while True:
        walk, low, high, control = _advance(ray, walk, table, -math.log(1.0 - u), True)
        weight *= math.exp(-control)
        if not walk.t <= ray.end:
            break
        weight *= (high - _density(ray, density, walk.t)) * (1.0 / (high - low))
        if (level := max(abs(weight))) < _FAINT:
            if level <= threshold:
                weight, item.is_done = BLACK, 1
                break
            weight, threshold = weight * (_FAINT / level), threshold * (_FAINT / level)
        state = sobol.advanced(state, 1)
        u = _uniform(state)
    item.weight = weight
