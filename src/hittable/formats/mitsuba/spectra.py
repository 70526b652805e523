"""Mitsuba's colours and spectra, as linear RGB."""

import enum
import re
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.fields.color import parse_color, srgb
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
_WAVELENGTHS = np.arange(360.0, 831.0)  # nanometres
# The CIE 1931 observer as Gaussians (height, middle, width below, width above), after Wyman, Sloan and Shirley, 2013.
_LOBES = (
    ((1.056, 599.8, 37.9, 31.0), (0.362, 442.0, 16.0, 26.7), (-0.065, 501.1, 20.4, 26.2)),
    ((0.821, 568.8, 46.9, 40.5), (0.286, 530.9, 16.3, 31.1)),
    ((1.217, 437.0, 11.8, 36.0), (0.681, 459.0, 26.0, 13.8)),
)
# CIE daylight, every 10 nanometres from 380.
_D65 = (
    50.0, 54.6, 82.8, 91.5, 93.4, 86.7, 104.9, 117.0, 117.8, 114.9, 115.9, 108.8, 109.4, 107.8, 104.8, 107.7, 104.4,
    104.0, 100.0, 96.3, 95.8, 88.7, 90.0, 89.6, 87.7, 83.3, 83.7, 80.0, 80.2, 82.3, 78.3, 69.7, 71.6,
)  # fmt: skip
_RGB_FROM_XYZ = np.array(
    [(3.240479, -1.53715, -0.498535), (-0.969256, 1.875991, 0.041556), (0.055648, -0.204043, 1.057311)]
)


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
            return values * _RGB_FROM_XYZ.sum(axis=1) if is_tinted else values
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
        within = (low <= _WAVELENGTHS) & (high >= _WAVELENGTHS)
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
    return np.asarray(np.interp(_WAVELENGTHS, wavelengths, values, left=0.0, right=0.0))


def _planck(kelvins: float) -> NDArray[np.float64]:
    """Return a black body's spectral radiance, in watts per square metre, steradian and nanometre."""
    return 1.191043e20 / _WAVELENGTHS**5 / np.expm1(np.minimum(1.438777e7 / _WAVELENGTHS / max(kelvins, 1.0), 700.0))


def _to_rgb(spectrum: NDArray[np.float64], kind: SpectrumType) -> Rgb:
    observer = np.zeros((3, len(_WAVELENGTHS)))
    for curve, lobes in zip(observer, _LOBES, strict=True):
        for height, middle, below, above in lobes:
            curve += height * np.exp(
                -0.5 * ((_WAVELENGTHS - middle) / np.where(middle > _WAVELENGTHS, below, above)) ** 2
            )
    weights = _RGB_FROM_XYZ @ (observer / observer.sum(axis=1, keepdims=True))
    if kind is SpectrumType.REFLECTANCE:  # as it looks in daylight
        weights *= np.interp(_WAVELENGTHS, np.arange(380, 701, 10), _D65)
        weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray(np.maximum(weights @ spectrum, 0.0))
