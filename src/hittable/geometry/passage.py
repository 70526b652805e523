"""Where a ray is inside a solid, and how those stretches combine. This is CSG in plain Python."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from hittable.kernel import Vec3, dot
from hittable.kernel.hit import Hit
from hittable.kernel.ray import Ray

ROUNDING = 2.0**-47
"""How far a float64 hit may be from its surface, as a share of the coordinates that went into it."""

_LEAST_COSINE = 1e-4


@dataclasses.dataclass(frozen=True, slots=True)
class Interior:
    """The shape or mesh that a point is inside, described as a hit would describe it."""

    shape: Any
    material: Any
    primitive: int
    local_point: Vec3


class Boundary(NamedTuple):
    """A hit that enters a solid if it has `front_face`, and else leaves. Its t is good to within `slack`."""

    hit: Hit
    slack: float
    subtracted: bool = False


class Passage(NamedTuple):
    """Whether a ray starts inside a solid, and the boundaries ahead, which enter and leave by turns."""

    starts_inside: bool
    boundaries: list[Boundary]

    def complement(self) -> "Passage":
        """The passage through all that is outside the solid."""
        turned = [Boundary(_facing(hit, not hit.front_face), slack, not was) for hit, slack, was in self.boundaries]
        return Passage(not self.starts_inside, turned)


def slack_of(ray: Ray, t: float, normal: Vec3, magnitude: float) -> float:
    """The rounding error in t of a hit on a surface that is given by coordinates as large as `magnitude`."""
    speed = math.hypot(*ray.direction)
    error = ROUNDING * (magnitude + math.hypot(*ray.origin) + abs(t) * speed)
    return error / max(abs(dot(ray.direction, normal)), _LEAST_COSINE * speed)


def passage_among(
    crossings: Sequence[Boundary], contains: Callable[[Vec3], bool], ray: Ray, start: float, bounded: bool
) -> Passage:
    """The passage through one solid, from all its crossings past `start`.

    Each stretch is judged at its middle, since a normal says little at an edge, where a ray grazes, or where a mesh
    runs through itself.
    """
    if not crossings:
        return Passage(not bounded and bool(contains(ray.at(max(start, 0.0)))), [])
    ts = [crossing.hit.t for crossing in crossings]
    margin = max(abs(ts[0]), abs(ts[-1]), (1.0 + math.hypot(*ray.origin)) / math.hypot(*ray.direction))
    ends = [max(start, ts[0] - margin), *ts, ts[-1] + margin]
    inside = [bool(contains(ray.at(0.5 * (ends[k] + ends[k + 1])))) for k in range(len(ts) + 1)]
    changes = zip(crossings, inside, inside[1:], strict=False)
    return Passage(inside[0], [Boundary(_facing(c.hit, now), c.slack) for c, was, now in changes if was != now])


def united(passages: Sequence[Passage]) -> Passage:
    """Inside any of them."""
    return _inside_at_least(1, passages)


def intersected(passages: Sequence[Passage]) -> Passage:
    """Inside all of them."""
    return _inside_at_least(len(passages), passages)


def _inside_at_least(needed: int, passages: Sequence[Passage]) -> Passage:
    depth = sum(passage.starts_inside for passage in passages)
    result = Passage(depth >= needed, [])
    for cluster in _clusters(passages):
        was_inside = depth >= needed
        depth += sum(1 if boundary.hit.front_face else -1 for boundary, _ in cluster)
        if (depth >= needed) != was_inside:
            agreeing = [pair for pair in cluster if pair[0].hit.front_face != was_inside]
            result.boundaries.append(min(agreeing, key=lambda pair: (pair[0].subtracted, pair[1]))[0])
    return result


def _clusters(passages: Sequence[Passage]) -> Iterator[list[tuple[Boundary, int]]]:
    """Runs of boundaries, each with its passage's number, whose order among themselves is down to rounding."""
    numbered = [(boundary, number) for number, passage in enumerate(passages) for boundary in passage.boundaries]
    cluster: list[tuple[Boundary, int]] = []
    end = -math.inf
    for boundary, number in sorted(numbered, key=lambda pair: pair[0].hit.t):
        if cluster and boundary.hit.t - boundary.slack > end:
            yield cluster
            cluster = []
        cluster.append((boundary, number))
        end = max(end, boundary.hit.t + boundary.slack)
    if cluster:
        yield cluster


def _facing(hit: Hit, front_face: bool) -> Hit:
    return hit if hit.front_face == front_face else dataclasses.replace(hit, front_face=front_face)
