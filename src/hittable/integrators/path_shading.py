"""What the `path` integrator does at a vertex: emission, next event estimation, scattering and Russian roulette."""

from hittable.compiler.objects.methods import has
from hittable.kernel import Scatter, Vec3, clamp, unit
from hittable.wavefront.alpha import AGAINST_LIGHT
from hittable.wavefront.boxes import BoxList
from hittable.wavefront.caustics.glass_shadows import may_meet_glass, spawn_glass_ray
from hittable.wavefront.guiding import Guide, Sources, guided, sources_at
from hittable.wavefront.lights.mis import (
    BSDF_PDF,
    balance_heuristic,
    mis_pdf,
    power_heuristic,
    samples_lights,
)
from hittable.wavefront.materials import is_evaluated
from hittable.wavefront.path_state import Column
from hittable.wavefront.specular_chain import CHAIN
from hittable.wavefront.stages.shadow_catcher import is_reference
from hittable.wavefront.vertex import Vertex
from hittable.wavefront.wave import is_nonzero

_FULL_WEIGHT = 1.0 / 3.0
"""Russian roulette brings a path's weight up to this. The weight is its throughput over that after its first bounce."""

_SURE_BOUNCES, _MOST_SURVIVAL = 8, 0.95
"""After so many bounces, Russian roulette ends some paths whatever their weight."""

_LONG_WALKS = 50
"""With a limit of so many bounces, scattering in a volume does not count, since a cloud or milk needs thousands."""

_IN_VOLUMES = 4.0, 1.0 - 2.0**-12
"""There Russian roulette spares a path with this many times its throughput, and with at most this probability."""


def _roulette_scale(vertex: Vertex, scatter: Scatter) -> float:
    """Refraction's change of radiance is undone on the way out, and a dark surface needs as many paths as another."""
    first = clamp(max(scatter.attenuation), 0.05, 1.0) if vertex.path.depth == 0 else 1.0
    return vertex.path.roulette_scale * scatter.eta * scatter.eta / first  # type: ignore[no-any-return]


ROULETTE_SCALE = Column("roulette_scale", "f4", 1.0, _roulette_scale)
"""What turns a path's throughput into its weight."""


def shade(vertex: Vertex, bounces: int, glass: BoxList | None, estimates: bool, guide: Guide | None) -> None:
    vertex.add_emission(vertex.item.emission_weight)
    if vertex.path.depth >= bounces or vertex.is_black:
        return
    sources = sources_at(vertex, guide) if guide is not None and _can_be_guided(vertex) else None
    if vertex.wave.carries(BSDF_PDF) and samples_lights(vertex, estimates) and is_nonzero(vertex.item.light.value):
        _add_light_sample(vertex, glass, sources)
    if vertex.material._is_volume:
        vertex = vertex._replace(path=vertex.path.replace(depth=_depth_in_volume(vertex.path.depth, bounces)))
    _bounce(vertex, estimates, sources)


def _depth_in_volume(depth: int, bounces: int) -> int:
    """Return the depth before a scattering. One that does not count still marks a camera's ray as having bounced."""
    return max(depth - (bounces >= _LONG_WALKS), 0)


def _add_light_sample(vertex: Vertex, glass: BoxList | None, sources: Sources | None) -> None:
    """Do next event estimation with the light sample that earlier stages drew."""
    light, direction = vertex.item.light, vertex.toward_light()
    value, pdf = vertex.evaluate_bsdf(direction)
    if vertex.check_finite(value, pdf) and is_nonzero(value):
        if sources is not None and _has_guided_mis(vertex):
            pdf = sources.mixed_pdf(pdf, sources.density(direction))
        weight = balance_heuristic(light.pdf, pdf) if light.is_distant else power_heuristic(light.pdf, pdf)
        value *= vertex.path.throughput * light.value * weight
        if glass is not None and may_meet_glass(vertex, direction, glass) and not is_reference(vertex.path):
            spawn_glass_ray(vertex, direction, value)
        else:
            vertex.spawn_shadow_ray(direction, value, vertex.path.slot)


def _bounce(vertex: Vertex, estimates: bool, sources: Sources | None) -> None:
    """Sample the BSDF, and continue the path if it survives Russian roulette."""
    path, scatter, factor = vertex.path, vertex.sample_bsdf(vertex.sampler.get_3d("bsdf")), 1.0
    scatter = scatter._replace(direction=unit(scatter.direction))
    if sources is not None:
        scatter, factor, pdf = guided(vertex, sources, scatter)
        scatter = scatter._replace(pdf=pdf) if _has_guided_mis(vertex) else scatter
    if scatter.attenuation == Vec3(0.0, 0.0, 0.0):
        return
    throughput = path.throughput * scatter.attenuation * (1.0 / (scatter.eta * scatter.eta))
    if not vertex.check_finite(scatter, throughput, factor):
        return
    survival = _survival(vertex, scatter, max(abs(throughput) if vertex.wave.has_volumes else throughput))
    if vertex.sampler.get_fourth("bsdf") < survival:
        if vertex.wave.carries(BSDF_PDF) or vertex.wave.carries(AGAINST_LIGHT):
            scatter = scatter._replace(pdf=mis_pdf(vertex, scatter, estimates))
        if sources is not None:  # a guided path has little throughput, but is where the light is
            vertex = vertex._replace(path=path.replace(roulette_scale=path.roulette_scale / clamp(factor, 1e-3, 1.0)))
        vertex.spawn(vertex.wave.paths, scatter, throughput * (factor / survival))


def _can_be_guided(vertex: Vertex) -> bool:
    return is_evaluated(vertex.form) and has(vertex.material, "evaluate") and not vertex.material._is_volume


def _has_guided_mis(vertex: Vertex) -> bool:
    """Return whether MIS knows of the guide. It does not where a photon's share follows from the BSDF's own pdf."""
    return not vertex.wave.carries(CHAIN)


def _survival(vertex: Vertex, scatter: Scatter, throughput: float) -> float:
    """Return the probability with which Russian roulette spares a path that scatters with this throughput."""
    weight = throughput * _roulette_scale(vertex, scatter)
    if vertex.material._is_volume:
        return min(_IN_VOLUMES[0] * weight, _IN_VOLUMES[1])
    return min(weight * (1.0 / _FULL_WEIGHT), 1.0 if vertex.path.depth < _SURE_BOUNCES else _MOST_SURVIVAL)
