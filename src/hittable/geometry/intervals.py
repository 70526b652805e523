"""CSG in plain Python: the intervals in which a ray is inside a solid, and set operations on them."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from hittable.kernel import Hit, Ray, Vec3, dot

ROUNDING = 2.0**-47
"""How far a float64 hit may be from its surface, as a share of the coordinates that went into it."""

_MIN_COSINE = 1e-4


@dataclasses.dataclass(frozen=True, slots=True)
class Interior:
    """The shape or mesh that a point is inside, described as a hit would describe it."""

    shape: Any
    material: Any
    primitive: int
    local_point: Vec3


class Boundary(NamedTuple):
    """A hit that enters a solid if it has `front_face`, and else leaves. Its t is good to within `t_error`.

    One that `is_hole` lies across a hole in a mesh, where there is no face to show.
    """

    hit: Hit
    t_error: float
    subtracted: bool = False
    is_hole: bool = False


class Intervals(NamedTuple):
    """The parts of a ray inside a solid: whether it starts inside, and boundaries that enter and leave by turns."""

    starts_inside: bool
    boundaries: list[Boundary]

    def complement(self) -> "Intervals":
        """Returns the intervals in which the ray is outside the solid."""
        turned = [_facing(x, not x.hit.front_face)._replace(subtracted=not x.subtracted) for x in self.boundaries]
        return Intervals(not self.starts_inside, turned)


def t_error_of(ray: Ray, t: float, normal: Vec3, magnitude: float) -> float:
    """The rounding error in t of a hit on a surface that is given by coordinates as large as `magnitude`."""
    speed = math.hypot(*ray.direction)
    error = ROUNDING * (magnitude + math.hypot(*ray.origin) + abs(t) * speed)
    return error / max(abs(dot(ray.direction, normal)), _MIN_COSINE * speed)


def intervals_between(
    crossings: Sequence[Boundary], contains: Callable[[Vec3], bool], ray: Ray, start: float, bounded: bool
) -> Intervals:
    """Returns the intervals inside one solid, from all its crossings past `start`.

    Each interval is judged at its middle, since a normal says little at an edge, where a ray grazes, or where a mesh
    runs through itself.
    """
    if not crossings:
        return Intervals(not bounded and bool(contains(ray.at(max(start, 0.0)))), [])
    ts = [crossing.hit.t for crossing in crossings]
    margin = max(abs(ts[0]), abs(ts[-1]), (1.0 + math.hypot(*ray.origin)) / math.hypot(*ray.direction))
    ends = [max(start, ts[0] - margin), *ts, ts[-1] + margin]
    inside = [bool(contains(ray.at(0.5 * (ends[k] + ends[k + 1])))) for k in range(len(ts) + 1)]
    changes = zip(crossings, inside, inside[1:], strict=False)
    return Intervals(inside[0], [_facing(crossing, now) for crossing, was, now in changes if was != now])


def union_of(operands: Sequence[Intervals]) -> Intervals:
    """Returns the intervals that are inside any operand."""
    return _inside_at_least(1, operands)


def intersection_of(operands: Sequence[Intervals]) -> Intervals:
    """Returns the intervals that are inside every operand."""
    return _inside_at_least(len(operands), operands)


def _inside_at_least(needed: int, operands: Sequence[Intervals]) -> Intervals:
    depth = sum(intervals.starts_inside for intervals in operands)
    result = Intervals(depth >= needed, [])
    for cluster in _clusters(operands):
        was_inside = depth >= needed
        depth += sum(1 if boundary.hit.front_face else -1 for boundary, _ in cluster)
        if (depth >= needed) != was_inside:
            agreeing = [pair for pair in cluster if pair[0].hit.front_face != was_inside]
            result.boundaries.append(min(agreeing, key=lambda pair: (pair[0].is_hole, pair[0].subtracted, pair[1]))[0])
    return result


def _clusters(operands: Sequence[Intervals]) -> Iterator[list[tuple[Boundary, int]]]:
    """Groups the boundaries that coincide to within rounding error. Each comes with its operand's index."""
    numbered = [(boundary, number) for number, intervals in enumerate(operands) for boundary in intervals.boundaries]
    cluster: list[tuple[Boundary, int]] = []
    end = -math.inf
    for boundary, number in sorted(numbered, key=lambda pair: pair[0].hit.t):
        if cluster and boundary.hit.t - boundary.t_error > end:
            yield cluster
            cluster = []
        cluster.append((boundary, number))
        end = max(end, boundary.hit.t + boundary.t_error)
    if cluster:
        yield cluster


def _facing(boundary: Boundary, front_face: bool) -> Boundary:
    if boundary.hit.front_face == front_face:
        return boundary
    return boundary._replace(hit=dataclasses.replace(boundary.hit, front_face=front_face))
