"""Mitsuba's integrator, film, filter and sampler, as the arguments of a render."""

from typing import Any

from hittable.film.filters import FILTERS
from hittable.formats.mitsuba.node import Node
from hittable.rendering.settings import MAX_BOUNCES, Settings

_UNLIMITED = 1024  # bounces; Russian roulette ends paths long before
_PATH_TRACERS = ("path", "volpath", "volpathmis", "volpath_simple")
_WITH_ALPHA = ("rgba", "luminance_alpha", "luminancealpha", "xyza")
_WITHOUT_MEDIA = ("path", "direct", "prb", "prb_basic")


def integrator_settings(node: Node | None, is_old: bool) -> tuple[dict[str, Any], bool]:
    """Convert an integrator to render settings. Also returns whether it handles participating media."""
    if node is None:
        return {"bounces": 1 if is_old else _UNLIMITED}, False
    if inner := node.objects("integrator"):
        node.replaced("is replaced by the one inside it")
        return integrator_settings(inner[0], is_old)
    node.ignore("rr_depth", "strict_normals", "block_size", "samples_per_pass", "timeout")
    if 0 in [node.integer(name, 1) for name in ("shading_samples", "emitter_samples", "bsdf_samples")]:
        node.warn(f"{node.title} samples both the emitters and the BSDFs, although it is given no samples of one")
    hidden = {"transparent": True} if node.boolean("hide_emitters") else {}
    if node.type == "ao":
        reach = node.number("ray_length", -1.0)
        return {"integrator": "ao"} | ({"ao_distance": reach} if reach > 0 else {}) | hidden, False
    depth = 2 if node.type == "direct" else node.integer("max_depth", -1)
    if depth < -1:
        raise node.invalid("max_depth", f"must be -1, for no limit, or more, not {depth}")
    if depth == 0:
        node.warn("a max_depth of 0, which shows nothing, is taken for 1")
    if node.type not in (*_PATH_TRACERS, "direct"):  # any name may be someone's plugin
        node.replaced("is replaced by path tracing")
    bounces = _UNLIMITED if depth == -1 else min(max(depth - 1, 0), MAX_BOUNCES)
    return {"bounces": bounces} | hidden, node.type not in _WITHOUT_MEDIA


def sensor_settings(sensor: Node, has_environment: bool) -> dict[str, Any]:
    settings: dict[str, Any] = {"size": (768, 576), "samples": 4, "filter": "gaussian"}
    if (sampler := sensor.only("sampler")) is not None:  # its kind changes only the noise
        sampler.ignore("jitter", "strength", "dimension", "scramble")
        settings |= _checked(sampler, samples=sampler.integer("sample_count", 4))
        if "seed" in sampler:
            settings |= _checked(sampler, seed=sampler.integer("seed", 0))
    if (film := sensor.only("film")) is not None:
        settings |= _film_settings(film)
        if film.string("pixel_format", "rgb").lower() in _WITH_ALPHA and not has_environment:  # which would be opaque
            settings["transparent"] = True
    return settings


def _film_settings(film: Node) -> dict[str, Any]:
    width, height = film.integer("width", 768), film.integer("height", 576)
    # These say how to store the image, which is up to whoever saves it.
    film.ignore("file_format", "component_format", "banner", "attach_log", "channel_names")
    film.ignore("gamma", "key", "burn", "high_quality_edges", "sample_border", "compensate")
    film.expect(exposure=0.0)
    if (pixel_format := film.string("pixel_format", "rgb").lower()) not in ("rgb", "rgba"):
        film.warn(f"the film's pixel_format {pixel_format[:60]!r} is replaced by RGB")
    if film.string("tonemap_method", "gamma") != "gamma":
        film.warn("the film's tone mapping is left out")
    if film.type not in ("hdrfilm", "ldrfilm", "tiledhdrfilm"):
        film.unsupported("is replaced by an RGB one", ("specfilm", "mfilm"), ("hdrfilm", "ldrfilm"))
    settings = _checked(film, size=(width, height))
    if (rfilter := film.only("rfilter")) is not None:
        rfilter.expect(stddev=0.5, radius=0.5 if rfilter.type == "box" else 1.0)
        if rfilter.type not in FILTERS:
            rfilter.unsupported("is replaced by a tent", ("mitchell", "catmullrom", "lanczos"), FILTERS)
        settings["filter"] = rfilter.type if rfilter.type in FILTERS else "tent"
    return settings


def _checked(node: Node, **settings: Any) -> dict[str, Any]:
    node.element.call(Settings, **settings)
    return settings
