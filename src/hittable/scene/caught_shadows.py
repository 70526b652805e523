"""Estimating where shadows fall on shadow catchers, so that a camera can frame them.

The objects stand in as their convex hull, and the lighting as a few hundred directions and points.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.frame import horizontal_axes
from hittable.cameras.subject import Subject, framed_leaves
from hittable.fields.methods import provides
from hittable.geometry.composite import LeavesOf
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.moving import Moving
from hittable.geometry.nesting import MANY, repeated_in
from hittable.geometry.support import BOX_DIRECTIONS, Bounds, Placed, bounds_from, support_of
from hittable.geometry.transform import IDENTITY, Matrix
from hittable.kernel import Ray, Vec3, dot, sample_sphere
from hittable.lights.background import TO_LOCAL, Background
from hittable.lights.light import Light
from hittable.materials.material import Material
from hittable.materials.shadow_catcher import ShadowCatcher
from hittable.textures.evaluation import with_held_textures

Floats = NDArray[np.float64]

_VISIBLE = 0.1
"""The share of the light that a shadow must take to be framed."""

_REACH = 5.0
"""How far shadows are followed, in radii of the objects. Under a low sun they would otherwise shrink to a speck."""

_GRID = 81
_DIRECTIONS, _LIGHT_SAMPLES, _MOST_SOURCES = 128, 8, 256
_GOLDEN = (math.sqrt(5) - 1) / 2
_NORMALS = np.array([n for n in itertools.product((-1.0, 0.0, 1.0), repeat=3) if any(n)])
"""Those of the hull's faces."""


class _Part(NamedTuple):
    node: Hittable
    matrix: Matrix
    material: Material | None

    def under(self, matrix: Matrix) -> "_Part":
        return _Part(self.node, matrix @ self.matrix, self.material)


class _PartGroup(Group):
    """A group of parts, which is only ever measured."""

    def __init__(self, parts: Sequence[_Part]) -> None:
        super().__init__(part.node for part in parts)
        self.parts = parts

    def _parts(self, matrix: Matrix, leaves_of: LeavesOf) -> Iterator[tuple[Hittable, Matrix]]:
        return ((part.node, matrix @ part.matrix) for part in self.parts)


class _Points(NamedTuple):
    """A leaf that is a set of points."""

    points: Floats

    def bounds(self) -> Bounds:
        return Vec3(*self.points.min(axis=0).tolist()), Vec3(*self.points.max(axis=0).tolist())

    def _support(self, direction: Vec3) -> float:
        return float((self.points @ np.array(direction)).max())


class _Source(NamedTuple):
    """Light from one place. `value` is the irradiance that it gives to a surface which faces it, among the objects."""

    direction: Floats
    distance: float
    value: float


def has_catchers(world: Hittable) -> bool:
    return any(isinstance(node.material, ShadowCatcher) for node in world._with_descendants())


def objects_and_shadows(
    world: Hittable, lights: Sequence[Light], background: Background, up: str
) -> tuple[Sequence[Placed], list[Placed]]:
    """Return a world's leaves but for its catchers, which cannot be seen, and leaves for the shadows on those."""
    parts = _parts(world)
    catchers = [part for part in parts if isinstance(part.material, ShadowCatcher)]
    others = [part for part in parts if not isinstance(part.material, ShadowCatcher)]
    emitters, objects = [part for part in others if _emission(part) > 1.0], _leaves(others)
    casters = _leaves([part for part in others if _emission(part) <= 1.0]) if emitters else objects
    if not casters:
        return objects or _leaves(catchers), []
    subject, shadows = Subject(casters), list[Placed]()
    center = np.array(subject.center)
    hull = np.array(support_of(casters, [Vec3(*n) for n in _NORMALS.tolist()], finite_only=True)) - _NORMALS @ center
    sources = [*_light_sources(lights, subject), *_area_sources(emitters, center), *_sky_sources(background, up)]
    sources = sorted((x for x in sources if x.value > 0), key=lambda x: -x.value)[:_MOST_SOURCES]
    for catcher in catchers:
        for points, normal in _surface_points(catcher, subject):
            if (is_dark := _blocked(points - center, normal, hull, sources) > _VISIBLE).any():
                shadows.append((_Points(points[is_dark]), IDENTITY))
    return objects, shadows


def _parts(world: Hittable) -> list[_Part]:
    """Take groups and instances apart, and return what is in them with the material that it ends up with."""
    repeated = set(map(id, repeated_in(world)[0]))
    known: dict[tuple[object, ...], list[_Part]] = {}

    def parts_of(root: Hittable, material: Material | None, is_forced: bool) -> list[_Part]:
        parts, pending = list[_Part](), [(root, IDENTITY, material, is_forced)]
        while pending:
            node, matrix, material, is_forced = pending.pop()
            if node is not root and id(node) in repeated:
                # Materials that play the same role here share an entry.
                key = id(node), type(material), _emission(_Part(node, matrix, material)), is_forced
                if key not in known:
                    known[key] = _merged(parts_of(node, material, is_forced))
                parts += [part.under(matrix) for part in known[key]]
                continue
            if node.material is not None and not is_forced:
                material, is_forced = node.material, getattr(node, "override", False)
            if isinstance(node, Group | Instance | Moving):
                inner = matrix @ node.transform if isinstance(node, Instance) else matrix
                pending += [(child, inner, material, is_forced) for child in node._children()]
            else:
                inherited = (x.material for x in node._with_descendants() if x.material is not None)
                parts.append(_Part(node, matrix, material or next(inherited, None)))
        return parts

    return parts_of(world, None, False)


def _merged(parts: Sequence[_Part]) -> list[_Part]:
    """Make one part of the emitters and one of the other objects, where there are many."""
    merged, emitters, others = list[_Part](), list[_Part](), list[_Part]()
    for part in parts:
        is_catcher = isinstance(part.material, ShadowCatcher)
        (merged if is_catcher else emitters if _emission(part) > 1.0 else others).append(part)
    for some in (emitters, others):
        merged += [_Part(_PartGroup(some), IDENTITY, some[0].material)] if len(some) >= MANY else some
    return merged


def _leaves(parts: Sequence[_Part]) -> Sequence[Placed]:
    return framed_leaves(_PartGroup(parts)._bounding_leaves())


def _emission(part: _Part) -> float:
    emission = part.material and part.material.emission
    return max(emission) if isinstance(emission, Vec3) else 0.0


def _stratified(count: int) -> list[Vec3]:
    return [Vec3((k + 0.5) / count, k * _GOLDEN % 1.0, k * math.sqrt(2) % 1.0) for k in range(count)]


def _light_sources(lights: Sequence[Light], subject: Subject) -> Iterator[_Source]:
    for light, u in itertools.product(map(with_held_textures, lights), _stratified(_LIGHT_SAMPLES)):
        direction, distance, value, _ = light.illuminate(subject.center, u)
        yield _Source(np.array(direction), distance, float(np.mean(value)) / _LIGHT_SAMPLES)


def _area_sources(emitters: Sequence[_Part], center: Floats) -> Iterator[_Source]:
    step = max(-(-len(emitters) // _MOST_SOURCES), 1)
    for k, part in enumerate(emitters[::step]):
        count = step
        while isinstance(group := part.node, _PartGroup):  # one of its emitters stands for them all
            part, count = group.parts[k % len(group.parts)].under(part.matrix), count * len(group.parts)
        if leaves := _leaves([part]):
            low, high = map(np.array, bounds_from(support_of(leaves, BOX_DIRECTIONS, finite_only=True)))
            offset, sides = (low + high) / 2 - center, high - low
            if distance := float(np.linalg.norm(offset)):
                area = np.abs(offset / distance) @ (np.roll(sides, 1) * np.roll(sides, 2))
                yield _Source(offset / distance, distance, _emission(part) * count * min(area / distance**2, math.pi))


def _sky_sources(background: Any, up: str) -> Iterator[_Source]:
    is_sampled = provides(type(background), "sample")
    for u in _stratified(_DIRECTIONS):
        direction, pdf = background.sample(u) if is_sampled else (sample_sphere(u), 1 / (4 * math.pi))
        if pdf > 0:
            value = float(np.mean(background.radiance(Vec3(*direction)))) / pdf / _DIRECTIONS
            yield _Source(np.array(direction) @ TO_LOCAL[up], math.inf, value)


def _surface_points(catcher: _Part, subject: Subject) -> Iterator[tuple[Floats, Floats]]:
    """Yield a grid of points and their normal, on the tangent plane wherever an axis through the objects meets it."""
    placed, reach, normals = Instance(catcher.node, catcher.matrix), _REACH * subject.radius, list[Vec3]()
    low, high = np.array(placed.bounds()) + np.array([[-1e-3], [1e-3]]) * subject.radius
    for axis in BOX_DIRECTIONS:
        # Starting a little way back finds the catcher of an object that is half sunk in it.
        hit = placed.hit(Ray(subject.center - 0.01 * subject.radius * axis, axis))
        if hit is None or any(dot(hit.geometric_normal, normal) > 0.99 for normal in normals):
            continue
        normals.append(normal := hit.geometric_normal)
        foot = subject.center - dot(subject.center - hit.point, normal) * normal
        steps = np.array(list(itertools.product(np.linspace(-reach, reach, _GRID), repeat=2)))
        points = np.array(foot) + steps @ np.array(horizontal_axes(normal))
        is_near = np.linalg.norm(points - np.array(subject.center), axis=1) <= reach
        yield points[is_near & ((low <= points) & (points <= high)).all(axis=1)], np.array(normal)


def _blocked(points: Floats, normal: Floats, hull: Floats, sources: Sequence[_Source]) -> Floats:
    """Return the share of each point's light that the hull takes. Both are relative to the objects' centre."""
    taken, total, room = np.zeros(len(points)), np.zeros(len(points)), hull[:, None] - _NORMALS @ points.T
    with np.errstate(divide="ignore", invalid="ignore"):
        for direction, distance, value in sources:
            if distance == math.inf and direction @ normal <= 0:
                continue
            rays = direction[None] - points / distance  # to the source, in units of its distance
            light = value * np.maximum(rays @ normal, 0) / np.linalg.norm(rays, axis=1) ** 3
            slopes = _NORMALS @ rays.T + 0.0
            crossings = room / slopes
            enters = np.where(slopes < 0, crossings, 0).max(axis=0)
            leaves = np.where(slopes >= 0, crossings, np.inf).min(axis=0)
            taken, total = taken + light * (enters < np.minimum(leaves, distance)), total + light
        return taken / total
