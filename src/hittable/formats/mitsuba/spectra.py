"""Mitsuba's colours and spectra, as linear RGB."""

import enum
import re
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.fields.color import parse_color, srgb
from hittable.fields.observer import WAVELENGTHS, rgb_weights
from hittable.files import reading
from hittable.formats.mitsuba.node import Node
from hittable.formats.mitsuba.values import floats
from hittable.formats.xml.document import Element

Rgb: TypeAlias = NDArray[np.float64]

_COLOR_TAGS = ("rgb", "srgb", "spectrum", "blackbody", "float", "integer")

_VARYING = (
    "bitmap", "checkerboard", "mesh_attribute", "vertexcolors", "scale", "gridtexture", "wireframe", "curvature",
    "volume", "gridvolume", "hgridvolume", "volcache",
)  # fmt: skip
# CIE daylight, every 10 nanometres from 380.
_D65 = (
    50.0, 54.6, 82.8, 91.5, 93.4, 86.7, 104.9, 117.0, 117.8, 114.9, 115.9, 108.8, 109.4, 107.8, 104.8, 107.7, 104.4,
    104.0, 100.0, 96.3, 95.8, 88.7, 90.0, 89.6, 87.7, 83.3, 83.7, 80.0, 80.2, 82.3, 78.3, 69.7, 71.6,
)  # fmt: skip


class SpectrumType(enum.Enum):
    """Whether a spectrum is of light. Since Mitsuba 3 any other is seen in daylight, so a flat one is white."""

    LIGHT = enum.auto()
    REFLECTANCE = enum.auto()


def color(node: Node, name: str, default: float, kind: SpectrumType = SpectrumType.REFLECTANCE) -> Rgb:
    """Read a property that cannot be textured, as linear RGB."""
    given, plugin = node.take(name), node.object(name)
    if given is None:
        return np.full(3, default)
    if plugin is not None:
        return plugin_color(plugin, default, kind)
    node.take(name, *_COLOR_TAGS)
    if given.tag == "blackbody":
        given.check_attributes(["name", "scale"], ["temperature"])
        (kelvins,) = floats(given, "temperature", (1,), given.attributes["temperature"].rstrip("Kk"))
        scale = floats(given, "scale", (1,))[0] if "scale" in given.attributes else 1.0
        return scale * _to_rgb(_planck(kelvins), SpectrumType.LIGHT)
    if given.tag == "spectrum":
        return _of_spectrum(node, given, SpectrumType.LIGHT if node.is_old else kind)
    given.check_attributes(["name", "intent"], ["value"])
    text = given.attributes["value"]
    if given.tag in ("rgb", "srgb") and text.startswith("#"):
        return np.array(given.call(parse_color, text, non_color=given.tag == "rgb"))
    values = np.resize(floats(given, "value", (1,) if given.tag in ("float", "integer") else (1, 3)), 3)
    return given.call(srgb, values).astype(np.float64) if given.tag == "srgb" else values


def _of_spectrum(node: Node, given: Element, kind: SpectrumType) -> Rgb:
    if "filename" in given.attributes:
        given.check_attributes(["name", "filename", "intent"])
        path = node.document.locate(given, "filename")
        with given.error_context(), reading(path):
            text = re.sub(r"#.*", "", path.read_text("utf-8-sig", "replace"))
        pairs = floats(Element("spectrum", {"the text": text}, path, 1), "the text")
    else:
        given.check_attributes(["name", "intent"], ["value"])
        text = given.attributes["value"]
        if ":" not in text:
            values = np.resize(floats(given, "value", (1, 3)), 3)
            is_tinted = kind is SpectrumType.LIGHT and node.version >= 3
            return values * rgb_weights().sum(axis=1) if is_tinted else values
        pairs = floats(given, "value", (), text.replace(":", " "))
    return _to_rgb(_sampled(given, pairs[::2], pairs[1::2]), kind)


def plugin_color(node: Node, default: float, kind: SpectrumType) -> Rgb:
    """Convert a spectrum, texture or volume that has a `type` to one colour."""
    if node.type == "rawconstant" and (given := node.take("value")) is not None and given.tag in ("vector", "point"):
        return node.vector("value", (1, 1, 1))
    if node.type in ("uniform", "rawconstant", "constvolume"):
        return color(node, "value", 1.0)
    if node.type == "srgb":
        node.ignore("unbounded")
        return color(node, "color", 1.0)
    if node.type == "d65":
        return color(node, "color", 1.0) * node.number("scale", 1.0)
    if node.type == "blackbody":
        if "temperature" not in node:
            raise node.element.invalid(f"{node.title} needs a temperature")
        low, high = node.number("wavelength_min", 360.0), node.number("wavelength_max", 830.0)
        within = (low <= WAVELENGTHS) & (high >= WAVELENGTHS)
        return _to_rgb(_planck(node.number("temperature", 0.0)) * within, SpectrumType.LIGHT)
    if node.type in ("regular", "irregular"):
        values = _listed(node, "values")
        if node.type == "irregular":
            return _to_rgb(_sampled(node.element, _listed(node, "wavelengths"), values), kind)
        low = node.number("wavelength_min", node.number("lambda_min", 360.0))
        high = node.number("wavelength_max", node.number("lambda_max", 830.0))
        return _to_rgb(_sampled(node.element, np.linspace(low, high, len(values)).tolist(), values), kind)
    node.unsupported("is replaced by a plain value", _VARYING, ("uniform", "d65", "blackbody", "regular", "irregular"))
    return np.full(3, default)


def _listed(node: Node, name: str) -> list[float]:
    if (given := node.take(name, "string")) is None:
        raise node.element.invalid(f"{node.title} needs {name}")
    return floats(given, "value")


def _sampled(element: Element, wavelengths: list[float], values: list[float]) -> NDArray[np.float64]:
    if len(wavelengths) != len(values) or len(values) < 2 or (np.diff(wavelengths) < 0).any():
        raise element.invalid("a spectrum needs two or more wavelengths, in rising order, and a value for each")
    return np.asarray(np.interp(WAVELENGTHS, wavelengths, values, left=0.0, right=0.0))


def _planck(kelvins: float) -> NDArray[np.float64]:
    """Return a black body's spectral radiance, in watts per square metre, steradian and nanometre."""
    return 1.191043e20 / WAVELENGTHS**5 / np.expm1(np.minimum(1.438777e7 / WAVELENGTHS / max(kelvins, 1.0), 700.0))


def _to_rgb(spectrum: NDArray[np.float64], kind: SpectrumType) -> Rgb:
    weights = rgb_weights()
    if kind is SpectrumType.REFLECTANCE:  # as it looks in daylight
        weights *= np.interp(WAVELENGTHS, np.arange(380, 701, 10), _D65)
        weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray(np.maximum(weights @ spectrum, 0.0))
