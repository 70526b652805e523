"""Choosing one of many lights by how much it is likely to bring, in a balanced binary tree of them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.intrinsics.lanes import i32, spread, u32, where, width
from hittable.compiler.intrinsics.memory import Pointer, allocate
from hittable.kernel import Vec3, dot, length
from hittable.sampling import sampler
from hittable.wavefront.job import JOB, LIGHT_BOUNDS
from hittable.wavefront.wave import Features, Wave, each_sorted, wave_in

_BELOW_ONE = 1.0 - 2.0**-24
_LEVELS_PER_NUMBER = 8


def build(leaves: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The clusters, and which of the `leaves` stands in each place of the last level; past their count, none."""
    depth = (len(leaves) - 1).bit_length()
    order = np.arange(1 << depth)
    centers = leaves["center"][order % len(leaves)]  # the padding lies among the others, to keep the halves even
    for level in range(depth):
        rows = order.reshape(1 << level, -1)
        points = centers[rows]
        along = np.take_along_axis(points, np.ptp(points, axis=1).argmax(axis=1)[:, None, None], axis=2)[..., 0]
        order = np.take_along_axis(rows, np.argpartition(along, rows.shape[1] // 2, axis=1), axis=1).ravel()
    clusters = allocate(2 << depth, LIGHT_BOUNDS)
    clusters[1 << depth :] = leaves[order % len(leaves)]
    clusters["power"][1 << depth :] *= (order < len(leaves)) / leaves["power"].max()
    for level in reversed(range(depth)):
        _merge(clusters[2 << level : 4 << level].reshape(-1, 2), clusters[1 << level : 2 << level])
    return clusters, order


def _merge(pairs: NDArray[Any], parents: NDArray[Any]) -> None:
    parents["power"] = pairs["power"].sum(axis=1)
    shares = pairs["power"] / np.maximum(parents["power"], 1e-37)[:, None]
    for name in ("center", "lean"):
        parents[name] = np.einsum("nk,nkc->nc", shares, pairs[name])
    gaps = np.square(pairs["center"] - parents["center"][:, None]).sum(axis=2)
    parents["radius_squared"] = (shares * (pairs["radius_squared"] + 2.0 * gaps)).sum(axis=1)


def _importance(cluster: Any, point: Vec3, normal: Vec3) -> Any:
    """A guess at the irradiance. It is never zero, since the cluster's numbers are means and not bounds."""
    offset, flatness = cluster.center - point, length(cluster.lean)
    inverse = 1.0 / math.sqrt(max(dot(offset, offset), cluster.radius_squared, 1e-24))
    size = math.sqrt(cluster.radius_squared) * inverse
    facing = 0.26 - 0.25 * flatness + max(flatness * size - dot(cluster.lean, offset) * inverse, 0.0)
    incidence = 0.1 + max(dot(normal, offset) * inverse + size, 0.0)
    return cluster.power * inverse * inverse * facing * incidence


def _left_chance(job: Any, node: int, point: Vec3, normal: Vec3) -> Any:
    left, right = [_importance(job.clusters[2 * node + k], point, normal) for k in (0, 1)]
    return where(left + right > 0.0, left / (left + right), 0.5)


def group_chance(job: Any) -> Any:
    """The tree and each distant light are equally likely."""
    return 1.0 / (job.distant_count + min(job.leaf_count, 1))


def choose(first: Pointer, second: Pointer, features: Features) -> None:
    each_sorted(wave_in(second), first.cast(JOB)[0], _choose, features)


def _choose(item: Any, _: Wave, job: Any, features: Features) -> None:
    state, surface, light = item.state, item.surface, item.light
    scaled = sampler.uniform(state.key, state.order, sampler.SOURCE) * (job.distant_count + min(job.leaf_count, 1))
    group = int(scaled)
    source, chance = job.leaf_count + group, group_chance(job)
    if group >= job.distant_count:
        source = 0
        if features.light_tree:
            normal = surface.shading if features.smooth else surface.normal
            normal = where(dot(item.ray.direction, surface.normal) < 0.0, normal, -normal)
            source, chance = _descend(job, state, surface.point, normal, scaled - group, chance)
    light.source, light.chance, light.value = source, chance, 0.0


def _descend(job: Any, state: Any, point: Vec3, normal: Vec3, u: float, chance: float) -> tuple[int, float]:
    node = spread(1, width())
    for level in range(job.tree_depth):
        if level and level % _LEVELS_PER_NUMBER == 0:  # each choice uses up some of a number's bits
            u = sampler.uniform(state.key + u32(level), state.order, sampler.SOURCE)
        left = _left_chance(job, node, point, normal)
        goes_right = u >= left
        share = where(goes_right, 1.0 - left, left)
        node, chance = 2 * node + i32(goes_right), chance * share
        u = min(where(goes_right, u - left, u) / share, _BELOW_ONE)
    return node - job.leaf_count, chance


def chance_of(job: Any, source: int, point: Vec3, normal: Vec3) -> Any:
    """That `choose` gives a leaf, once it has entered the tree."""
    node, chance = source + job.leaf_count, spread(1.0, width())
    for _ in range(job.tree_depth):
        left = _left_chance(job, node >> 1, point, normal)
        node, chance = node >> 1, chance * where(node & 1 == 1, 1.0 - left, left)
    return chance
