"""Checks that a shape does in compiled float32 what it does in plain Python."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from hittable.errors import CompileError, HittableWarning
from hittable.fields.wording import brief
from hittable.kernel import Ray, Vec3, dot, length
from hittable.testing.shape_probe import ShapeProbe, described

_GRAZING_SHARE = 0.03
"""The share of rays that may differ, as those that graze the surface or pass by an edge do."""


def check_compiled(probe: ShapeProbe) -> None:
    from hittable.queries.ray_caster import RayCaster  # LLVM is slow to import

    rays = [ray for ray, _ in probe.paths]
    origins, directions = np.array(rays).transpose(1, 0, 2)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", HittableWarning)
            caster = RayCaster(probe.shape)
            hits = caster.cast(origins, directions)
            inside = None if probe.shape._solid_complaint() else caster.contains(origins)
    except (CompileError, HittableWarning) as error:
        raise probe.fail(f"compiled code fails: {error}") from error
    differences = [next(_differences(probe, ray, hits, inside, k), None) for k, ray in enumerate(rays)]
    wrong = [difference for difference in differences if difference]
    if len(wrong) > _GRAZING_SHARE * sum(bool(ts) for _, ts in probe.paths):
        raise probe.fail(
            f"compiled code differs from plain Python for {len(wrong)} of {len(rays)} rays; it runs in float32, so "
            f"look for large numbers that cancel: {wrong[0]}"
        )


def _differences(probe: ShapeProbe, ray: Ray, hits: Any, inside: Any, k: int) -> Iterator[str]:
    def difference(what: str, compiled: Any, plain: Any) -> str:
        return f"for {described(ray)}, {what} is {brief(compiled)} in place of {brief(plain)}"

    hit, t = probe.shape.hit(ray), float(hits.t[k])
    if inside is not None and inside[k] != bool(probe.call("contains", ray.origin)):
        yield difference("contains at the origin", bool(inside[k]), not inside[k])
    if hit is None or t == math.inf:
        if hit is not None or t < math.inf:
            yield difference("t", t, hit.t if hit else math.inf)
        return
    if abs((t - hit.t) * dot(ray.direction, hit.normal)) > 1e-4 * (probe.size + hit.t):
        yield difference("t", t, hit.t)
    # Judged at the compiled point, since on a thin shape a little rounding moves the normal a long way.
    point = Vec3(*hits.point[k].tolist())
    normal = Vec3(*hits.normal[k].tolist()) * (1.0 if hits.front_face[k] else -1.0)
    expected = hit.normal * (1.0 if hit.front_face else -1.0) if probe.has("shading_normal_at") else probe.normal(point)
    if not length(normal - expected) < 0.02:
        yield difference("the normal", normal, expected)
    if probe.has("uv_at") and not np.allclose(hits.uv[k], uv := probe.call("uv_at", point), rtol=0.01, atol=0.01):
        yield difference("uv", tuple(hits.uv[k]), tuple(uv))
