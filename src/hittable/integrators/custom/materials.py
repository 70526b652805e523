"""The `material` of the hits that a user's integrator finds. A call tests for each material group in turn.

Hits are sorted by group, so most vectors take one branch.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from hittable.compiler.codegen.emitter import Unsupported
from hittable.compiler.codegen.structures import Maybe, Record, Symbolic, as_vector, describe, is_leaf
from hittable.compiler.frontend.interpreter import call
from hittable.compiler.intrinsics.random_sources import draw_triple
from hittable.compiler.objects.methods import TRIPLE, all_finite, has, invoke
from hittable.integrators.custom.context import Context
from hittable.kernel import Hit, Ray, Scatter, Vec3, clamp, unit
from hittable.materials.estimation import pdf_at
from hittable.materials.lobes import BLACK, UP
from hittable.wavefront.materials import MaterialGroup, is_emissive, is_evaluated, lazy_material, textured_material
from hittable.wavefront.media import NO_MEDIUM, medium_of
from hittable.wavefront.path_state import Path
from hittable.wavefront.vertex import Vertex

_ABSORBED = Scatter(UP, BLACK)


def checked(method: str, name: str, value: Any, cls: type) -> Any:
    """Return an argument that an integrator has passed, as a Vec3, a Ray, a Hit or a float, or raise."""
    value = as_vector(value)
    if cls is Vec3 and isinstance(value, tuple | list) and len(value) == 3 and all(map(is_leaf, value)):
        return Vec3(*value)
    if is_leaf(value) if cls is float else (value.cls if isinstance(value, Record) else type(value)) is cls:
        return value
    advice = "; test it with `is None` first" if isinstance(value, Maybe) else ""
    raise Unsupported(f"{method} takes a {cls.__name__} for {name}, not {describe(value)}{advice}")


@dataclass(frozen=True, eq=False)
class HitMaterial(Symbolic):
    """The material at a hit, whose textures are evaluated at the hit that each method is given.

    _session: has the `context` and the `path`. It is opaque, since those are the same for every hit.
    _points: the hit's point in the accelerator's frame, and in the integrator's.
    _light_pdf: the pdf with which the hit is sampled as a point on a light.
    """

    _session: Any
    _group: Any
    _row: Any
    _points: tuple[Vec3, Vec3]
    _light_pdf: Any

    def python_class(self) -> type:
        raise Unsupported("the class of a hit's material is known only while rendering; call its methods instead")

    def scatter(self, ray: Ray, hit: Hit, u: Vec3 | None = None) -> Any:
        return self._call(
            "scatter", _scatter, _ABSORBED, ray, hit, draw_triple() if u is None else checked("scatter", "u", u, Vec3)
        )

    def evaluate(self, ray: Ray, hit: Hit, direction: Vec3) -> Any:
        return self._call(
            "evaluate", _evaluate, (BLACK, 0.0), ray, hit, checked("evaluate", "direction", direction, Vec3)
        )

    def emitted(self, ray: Ray, hit: Hit) -> Any:
        return self._call("emitted", _emitted, BLACK, ray, hit)

    def albedo_at(self, ray: Ray, hit: Hit) -> Any:
        return self._call("albedo_at", _albedo, BLACK, ray, hit, draw_triple())

    def interior(self) -> Any:
        return call(_interior, self._session.context, self._group, self._row)

    def _call(self, name: str, function: Callable[..., Any], default: Any, ray: Any, hit: Any, *rest: Any) -> Any:
        ray, hit = checked(name, "ray", ray, Ray), checked(name, "hit", hit, Hit)
        context, path, result = self._session.context, self._session.path, default
        for group in context.groups:
            if function is not _emitted or is_emissive(group.form):
                place = context, path, group, self._row, self._points, ray, hit
                result = call(_if_in_group, self._group == group.number, result, function, place, rest)
        return result


def _if_in_group(is_in: bool, otherwise: Any, function: Callable[..., Any], place: Any, rest: Any) -> Any:
    return function(_vertex(*place), *rest) if is_in else otherwise


def _vertex(
    context: Context, path: Path, group: MaterialGroup, row: int, points: tuple[Vec3, Vec3], ray: Ray, hit: Hit
) -> Vertex:
    ray, hit = Ray(ray.origin, unit(ray.direction)), replace(hit, material=None)
    if context.is_far:
        point = points[0] + (hit.point - points[1]) + group.shift
        ray, hit = Ray(point + (ray.origin - hit.point), ray.direction), replace(hit, point=point)
    material = textured_material(context.table, group.form, row, hit)[0]
    return Vertex(context.wave, None, path, group.form.untextured(), material, ray, hit, None)


def _scatter(vertex: Vertex, u: Vec3) -> Scatter:
    scatter = vertex.sample_bsdf(u)
    if vertex.is_black or scatter.attenuation == BLACK:
        return Scatter(vertex.hit.normal, BLACK)
    pdf = scatter.pdf
    if not has(vertex.material, "evaluate"):
        pdf = pdf_at(vertex.sample_bsdf, u, scatter.direction) if is_evaluated(vertex.form) else 0.0
    scatter = Scatter(unit(scatter.direction), scatter.attenuation, pdf, scatter.eta)
    return scatter if vertex.check_finite(scatter) else _ABSORBED


def _evaluate(vertex: Vertex, direction: Vec3) -> tuple[Vec3, float]:
    direction = unit(direction)
    if vertex.is_black or not all_finite(direction):
        return BLACK, 0.0
    value, pdf = vertex.evaluate_bsdf(direction)
    return (value, pdf) if vertex.check_finite(value, pdf) else (BLACK, 0.0)


def _emitted(vertex: Vertex) -> Vec3:
    radiance: Vec3 = invoke(vertex.material, "emitted", TRIPLE, vertex.ray, vertex.hit)
    return radiance if vertex.check_finite(radiance) else BLACK


def _albedo(vertex: Vertex, u: Vec3) -> Any:
    if vertex.is_black:
        return BLACK
    if has(vertex.material, "albedo_at"):
        return invoke(vertex.material, "albedo_at", TRIPLE, vertex.ray, vertex.hit)
    return vertex.sample_bsdf(u).attenuation


def _interior(context: Context, number: int, row: int) -> tuple[float, Vec3]:
    medium = NO_MEDIUM
    for group in context.groups:
        if has(group.form.cls, "interior") and number == group.number:
            medium = medium_of(lazy_material(context.table, group.form, row, None))  # type: ignore[arg-type]
    return medium[0], clamp(Vec3(*medium[1:]), 0.0, math.inf)  # without a scattering medium's number
