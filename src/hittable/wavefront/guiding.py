"""Path guiding: aiming some of a surface's rays at secondary sources, the bright spots and windows that light it.

All vertices share a few sources, each a round blob that shines mostly one way. So a lobe follows its source from any
distance, and a short pilot pass is enough to find them. From a point, a source is the vector g toward its centre, whose
length falls from 1 to 0 as the point comes near. Its lobe has the pdf (1 - g.g) / (4 pi (1 - g.wi)**2).
"""

import math
from typing import Annotated, Any, NamedTuple

from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.intrinsics.lanes import i32, spread, width
from hittable.compiler.intrinsics.memory import VECTOR, Pointer, layout, local
from hittable.compiler.targets.parameters import Array, Struct
from hittable.kernel import Scatter, Vec3, dot, length, unit
from hittable.kernel.basis import basis
from hittable.kernel.sampling import on_circle
from hittable.wavefront.vertex import Vertex

SOURCE = layout(center=VECTOR, radius_squared="f4", axis=VECTOR, beam="f4", brightness="f4")
"""It shines along the unit `axis`, and has a quarter of that brightness where the angle's haversine is `beam`."""

MOST_SOURCES = 8

_MOST_ODDS = 3.0
"""The most guided rays for each one that follows the BSDF."""

_LEAST_SIZE = 1e-8


class Guide(Struct):
    """The secondary sources of one image."""

    sources: Annotated[Array, SOURCE]
    count: int


def odds_of(source: Any, toward: Vec3, size: Any, cosine: Any) -> Any:
    """Return the odds of aiming at a source from a point, given its g, 1 - g.g, and g along the point's normal.

    It is only arithmetic, so that fitting the sources can call it with arrays.
    """
    away = toward.x * source.axis.x + toward.y * source.axis.y + toward.z * source.axis.z
    beam = (1.0 - size) * source.beam / (source.beam + 0.5 + 0.5 * away)
    height = cosine + size
    return source.brightness * size * beam * beam * 0.5 * (height + abs(height))


class Sources(NamedTuple):
    """A guide as one vertex sees it. `terms` has each source's odds and its `_reach`, and `total` is their odds."""

    guide: Guide
    point: Vec3
    normal: Vec3
    terms: Pointer
    total: float

    @property
    def scale(self) -> float:
        return min(_MOST_ODDS / max(self.total, 1e-30), 1.0)

    def density(self, direction: Vec3) -> float:
        """Return the sum of the lobes' pdfs, each times its source's odds."""
        total = spread(0.0, width())
        for k in range(self.guide.count):
            toward, size = _seen(self.guide.sources[k], self.point, _term(self.terms, 2 * k + 1))
            gap = dot(direction - toward, direction - toward) + size  # 2 (1 - g.wi), without the cancellation
            total += _term(self.terms, 2 * k) * size / (gap * gap)
        return total * self.scale * (1.0 / math.pi) if dot(direction, self.normal) > 0.0 else 0.0

    def mixed_pdf(self, bsdf_pdf: float, density: float) -> float:
        """Return about the pdf with which a path takes a direction, given the BSDF's own and the `density` there."""
        return (bsdf_pdf + density) / (1.0 + self.total * self.scale) if bsdf_pdf > 0.0 else 0.0


def sources_at(vertex: Vertex, guide: Guide) -> Sources:
    point, normal, terms = vertex.item.surface.point, vertex.hit.normal, local(F32, 2 * MOST_SOURCES * width())
    total = spread(0.0, width())
    for k in range(guide.count):
        reach = _reach(guide.sources[k], point)
        toward, size = _seen(guide.sources[k], point, reach)
        odds = odds_of(guide.sources[k], toward, size, dot(toward, normal))
        terms[2 * k * width()], terms[(2 * k + 1) * width()] = odds, reach
        total += odds
    return Sources(guide, point, normal, terms, total)


def guided(vertex: Vertex, sources: Sources, scatter: Scatter) -> tuple[Scatter, float, float]:
    """Keep a sample of the BSDF, or take a guided one in its place. Also returns a factor for it, and its `mixed_pdf`.

    The two share each direction by MIS, and one of them is followed. The odds depend on the BSDF toward the guided
    one, so a mirror loses none of its own samples.
    """
    u, total = vertex.sampler.get_3d("guide"), sources.total * sources.scale
    direction = _sample_lobe(_chosen(sources, u.z), sources.point, u)
    value, pdf = vertex.evaluate_bsdf(direction)
    odds = total * min(math.tau * pdf, 1.0) if dot(direction, sources.normal) > 0.0 and pdf > 0.0 else 0.0
    factor = 1.0 + odds
    if vertex.sampler.get_fourth("guide") * factor < odds:
        scatter, factor = Scatter(direction, value * (1.0 / pdf), pdf), total * factor / odds
    density = sources.density(scatter.direction)
    if scatter.pdf > 0.0:
        factor *= scatter.pdf / (scatter.pdf + density)
    return scatter, factor, sources.mixed_pdf(scatter.pdf, density)


def _reach(source: Any, point: Vec3) -> Any:
    """Return what turns the offset to a source's centre into its g."""
    offset = source.center - point
    return 1.0 / math.sqrt(dot(offset, offset) + source.radius_squared)


def _seen(source: Any, point: Vec3, reach: float) -> tuple[Vec3, float]:
    return (source.center - point) * reach, max(source.radius_squared * reach * reach, _LEAST_SIZE)


def _term(terms: Pointer, number: int) -> Any:
    return terms.vector(number * width(), width())


def _chosen(sources: Sources, u: float) -> Any:
    """Choose a source in proportion to its odds."""
    chosen, total = spread(0, width()), spread(0.0, width())
    for k in range(sources.guide.count - 1):
        total += _term(sources.terms, 2 * k)
        chosen += i32(total <= u * sources.total)
    return sources.guide.sources[chosen]


def _sample_lobe(source: Any, point: Vec3, u: Vec3) -> Vec3:
    toward, size = _seen(source, point, _reach(source, point))
    focus = length(toward)
    axis = toward * (1.0 / focus) if focus > 1e-10 else Vec3(0.0, 0.0, 1.0)
    haversine = u.x * size / (2.0 * focus * (1.0 + focus) * (1.0 - u.x) + size)
    (tangent, bitangent), (x, y) = basis(axis), on_circle(2.0 * math.sqrt(max(haversine * (1.0 - haversine), 0.0)), u.y)
    return unit(x * tangent + y * bitangent + (1.0 - 2.0 * haversine) * axis)
