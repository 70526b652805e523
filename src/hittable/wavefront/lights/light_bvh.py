"""The light BVH: a balanced binary tree that chooses among many lights by how much each is likely to bring."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.intrinsics.lanes import i32, spread, u32, where, width
from hittable.compiler.intrinsics.memory import VECTOR, allocate, layout
from hittable.compiler.targets.parameters import Array, Struct
from hittable.kernel import Vec3, dot, length
from hittable.kernel.sampling import ALMOST_ONE
from hittable.sampling.sampler import Sampler

LIGHT_BOUNDS = layout(center=VECTOR, radius_squared="f4", axis=VECTOR, power="f4")
"""A summary of some lights. `axis` is the mean of the directions that they face, and `power` a flat one's intensity."""

_MATTE_SHARE, _LEAST_ALPHA = 0.1, 0.02
"""A glossy receiver is taken to be a little matte and a little rough, since its alpha is only an estimate."""

_LEVELS_PER_NUMBER = 8
_LEAST_SQUARE = 2.0**-104  # of a distance; the power of 2**22 lights over this still fits a float32


class LightBvh(Struct):
    """A complete tree. The root is node 1, and the children of node k are 2k and 2k + 1."""

    nodes: Annotated[Array, LIGHT_BOUNDS]
    depth: int
    leaf_count: int


class Receiver(NamedTuple):
    """What a light is chosen for. `gloss` is `wo` times the alpha of a glossy BSDF, zero for another, or else None."""

    point: Vec3
    normal: Vec3
    gloss: Vec3 | None = None


def build(leaves: NDArray[Any]) -> tuple[LightBvh, NDArray[np.intp]]:
    """Return the BVH, and which of the `leaves` stands in each place of its last level; past their count, none."""
    if not len(leaves):
        return LightBvh(None, 0, 0), np.empty(0, np.intp)
    depth = (len(leaves) - 1).bit_length()
    order = np.arange(1 << depth)
    # The padding lies among the others, to keep the halves even. NumPy is quickest with a row for each coordinate.
    centers = np.take(leaves["center"].T, order % len(leaves), axis=1)
    for level in range(depth):
        starts = np.arange(0, len(order), size := len(order) >> level)
        extents = np.maximum.reduceat(centers, starts, axis=1) - np.minimum.reduceat(centers, starts, axis=1)
        along = centers.reshape(3, -1, size)[extents.argmax(axis=0), np.arange(len(starts))]
        halved = (np.argpartition(along, size // 2, axis=1) + starts[:, None]).ravel()
        order, centers = order[halved], np.take(centers, halved, axis=1)
    nodes = allocate(2 << depth, LIGHT_BOUNDS)
    nodes[1 << depth :] = leaves[order % len(leaves)]
    nodes["power"][1 << depth :] *= (order < len(leaves)) / leaves["power"].max()
    for level in reversed(range(depth)):
        _merge(nodes[2 << level : 4 << level].reshape(-1, 2), nodes[1 << level : 2 << level])
    return LightBvh(nodes, depth, len(order)), order


def _merge(pairs: NDArray[Any], parents: NDArray[Any]) -> None:
    parents["power"] = pairs["power"].sum(axis=1)
    shares = pairs["power"] / np.maximum(parents["power"], 1e-37)[:, None]
    for name in ("center", "axis"):
        parents[name] = np.einsum("nk,nkc->nc", shares, pairs[name])
    gaps = np.square(pairs["center"] - parents["center"][:, None]).sum(axis=2)
    parents["radius_squared"] = (shares * (pairs["radius_squared"] + 2.0 * gaps)).sum(axis=1)


def _importance(node: Any, receiver: Receiver) -> Any:
    """Estimate the reflected light. It is never zero, since a node's numbers are means and not strict bounds."""
    offset, flatness = node.center - receiver.point, length(node.axis)
    inverse = 1.0 / math.sqrt(max(dot(offset, offset), node.radius_squared, _LEAST_SQUARE))
    size = math.sqrt(node.radius_squared) * inverse
    facing = 0.26 - 0.25 * flatness + max(flatness * size - dot(node.axis, offset) * inverse, 0.0)
    incidence = 0.1 + max(dot(receiver.normal, offset) * inverse + size, 0.0)
    if receiver.gloss is not None and receiver.gloss != Vec3(0.0, 0.0, 0.0):
        incidence = _MATTE_SHARE * incidence + _highlight(receiver.normal, receiver.gloss, offset * inverse, size)
    return node.power * inverse * inverse * facing * incidence


def _highlight(normal: Vec3, gloss: Vec3, wi: Vec3, size: float) -> Any:
    """Return about pi times the BSDF and cosine of a GGX lobe, widened by the size of the lights."""
    alpha = length(gloss)
    half, squared = gloss + alpha * wi, alpha * alpha + 0.25 * size * size + _LEAST_ALPHA**2
    upright = dot(half, normal) ** 2 / max(dot(half, half), 1e-30)
    return 0.4 * squared / (squared * upright + max(1.0 - upright, 0.0)) ** 2


def _left_probability(bvh: LightBvh, node: int, receiver: Receiver) -> Any:
    left, right = [_importance(bvh.nodes[2 * node + k], receiver) for k in (0, 1)]
    return where(left + right > 0.0, left / (left + right), 0.5)


def sample(bvh: LightBvh, receiver: Receiver, numbers: Sampler, u: float, scale: float) -> tuple[int, float]:
    """Choose a leaf, starting with the random number `u`. Returns its index, and its probability times `scale`."""
    node = spread(1, width())
    for level in range(bvh.depth):
        if level and level % _LEVELS_PER_NUMBER == 0:  # each choice uses up some of a number's bits
            u = numbers._replace(key=numbers.key + u32(level), light_u=None).get_fourth("light")
        left = _left_probability(bvh, node, receiver)
        goes_right = u >= left
        share = where(goes_right, 1.0 - left, left)
        node, scale = 2 * node + i32(goes_right), scale * share
        u = min(where(goes_right, u - left, u) / share, ALMOST_ONE)
    return node - bvh.leaf_count, scale


def probability(bvh: LightBvh, index: int, receiver: Receiver) -> Any:
    """Return the probability that `sample` chooses a leaf."""
    node, result = index + bvh.leaf_count, spread(1.0, width())
    for _ in range(bvh.depth):
        left = _left_probability(bvh, node >> 1, receiver)
        node, result = node >> 1, result * where(node & 1 == 1, 1.0 - left, left)
    return result
