"""Mitsuba's BSDFs, as materials."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from hittable.errors import InvalidValueError
from hittable.formats.mitsuba.ior_tables import CONDUCTORS, DIELECTRICS
from hittable.formats.mitsuba.node import Node
from hittable.formats.mitsuba.spectra import color
from hittable.formats.mitsuba.textures import fraction, product, roughness, scalar, texture_of, varying
from hittable.formats.mitsuba.values import floats
from hittable.materials.albedo_tables import HIGHEST_COAT_IOR
from hittable.materials.conductor import Conductor
from hittable.materials.dielectric import Dielectric
from hittable.materials.lambertian import Lambertian
from hittable.materials.material import Material
from hittable.materials.mix import Mix
from hittable.materials.phong import Phong
from hittable.materials.plastic import Plastic
from hittable.materials.principled import Principled
from hittable.textures.texture import Texture

NEUTRAL = Lambertian(0.5, backface="black")

_DIELECTRIC_TYPES = ("dielectric", "roughdielectric")
_UNSUPPORTED = ("measured", "measured_polarized", "hair", "irawan", "hk", "polarizer", "retarder", "circular")
_SAME_IOR = 0.005


class Bsdfs:
    """Converts each BSDF to a material once. `used` is every object that the scene's shapes hold."""

    def __init__(self, used: Iterable[Node]) -> None:
        glasses = [node for node in used if node.tag == "bsdf" and node.type in _DIELECTRIC_TYPES]
        self._insides = {_ior(glass, "int_ior", "bk7") for glass in glasses}
        self._made: dict[tuple[Node, bool], Material] = {}
        self._makers: dict[str, Callable[[Node, bool], Material]] = {
            **dict.fromkeys(("diffuse", "roughdiffuse", "difftrans"), _diffuse),
            **dict.fromkeys(("conductor", "roughconductor"), _conductor),
            **dict.fromkeys(_DIELECTRIC_TYPES, self._dielectric),
            **dict.fromkeys(("plastic", "roughplastic", "pplastic"), _plastic),
            **dict.fromkeys(("principled", "principledthin"), _principled),
            **dict.fromkeys(("phong", "ward"), _phong),
            **dict.fromkeys(("bumpmap", "bump"), self._bump_map),
            **dict.fromkeys(("coating", "roughcoating"), self._coating),
            **dict.fromkeys(("blendbsdf", "mixturebsdf"), self._blend),
            "thindielectric": _thin_dielectric,
            "null": lambda node, flipped: Lambertian(0.0, opacity=0.0),
            "twosided": self._two_sided,
            "mask": self._mask,
            "normalmap": self._normal_map,
        }

    def material(self, node: Node, flipped: bool) -> Material:
        key = node, flipped and "texture" in node.traits
        if key not in self._made:
            if node.type in self._makers:
                self._made[key] = self._makers[node.type](*key)
            else:
                node.unsupported("is replaced by a grey diffuse one", _UNSUPPORTED, self._makers)
                self._made[key] = NEUTRAL
        return self._made[key]

    def _wrapped(self, node: Node, flipped: bool) -> Material:
        if (inner := node.only("bsdf")) is None:
            raise node.element.error(f"{node.title} needs a <bsdf> inside it")
        return self.material(inner, flipped)

    def _two_sided(self, node: Node, flipped: bool) -> Material:
        sides = node.objects("bsdf")
        if len(sides) == 2 and sides[0] is not sides[1]:
            node.warn("a twosided bsdf's back is made like its front")
        front = self.material(sides[0], flipped) if len(sides) == 2 else self._wrapped(node, flipped)
        if not node.traits.isdisjoint(("normalmap", "bumpmap", "bump")):
            node.warn("from behind, a normal or bump map inside a twosided bsdf leans the other way than in Mitsuba")
        return _on_both_sides(front)

    def _mask(self, node: Node, flipped: bool) -> Material:
        inner = self._wrapped(node, flipped)
        return inner._replace(opacity=product(scalar(node, "opacity", 0.5, flipped), inner.opacity))

    def _under_map(self, node: Node, flipped: bool) -> Material:
        """Return the material that a normal map or a bump map wraps."""
        node.ignore("flip_invalid_normals")
        node.expect(use_shadowing_function=False)
        inner = self._wrapped(node, flipped)
        if (inner.normal_map if node.type == "normalmap" else inner.bump_map) is not None:
            node.warn(f"{node.title} replaces the one inside it")
        return inner

    def _normal_map(self, node: Node, flipped: bool) -> Material:
        inner = self._under_map(node, flipped)
        if "normalmap" not in node:
            raise node.element.invalid(f"{node.title} needs a texture named normalmap")
        return inner._replace(normal_map=fraction(node, "normalmap", 0.5, flipped))

    def _bump_map(self, node: Node, flipped: bool) -> Material:
        inner, textures = self._under_map(node, flipped), node.by_name("texture")
        if len(textures) != 1:
            raise node.element.invalid(f"{node.title} needs one texture")
        heights, scale = texture_of(node.objects("texture")[0], flipped), node.number("scale", 1.0)
        return inner._replace(bump_map=heights, bump_height=scale) if isinstance(heights, Texture) else inner

    def _coating(self, node: Node, flipped: bool) -> Material:
        inner = self._wrapped(node, flipped)
        if not isinstance(inner, Lambertian):
            node.replaced("is left off")
            return inner
        coat = {"ior": _coat_ior(node, "bk7"), **_microfacet(node, flipped, isotropic=True)}
        node.replaced("is approximated by plastic")
        return node.element.call(Plastic, albedo=inner.albedo, nonlinear=True, backface=inner.backface, **coat)

    def _blend(self, node: Node, flipped: bool) -> Material:
        parts = [self.material(inner, flipped) for inner in node.objects("bsdf")]
        if (listed := node.take("weights", "string")) is not None:
            weights = floats(listed, "value", (), listed.attributes.get("value", "").replace(";", " "))
            is_constant = True
        else:
            weight = scalar(node, "weight", 0.5, flipped)
            is_constant = not isinstance(weight, Texture)
            weights = [0.5, 0.5] if isinstance(weight, Texture) else [1.0 - weight, weight]
        if len(parts) != len(weights) or min(weights) < 0:
            raise node.element.error(
                f"{node.title} needs a <bsdf> for each of its {len(weights)} weights, none below 0"
            )
        heaviest = parts[int(np.argmax(weights))]
        if is_constant and all(_is_plain_diffuse(part) and part.backface == heaviest.backface for part in parts):
            albedo = np.array(weights) @ [vars(part)["albedo"] for part in parts] / max(sum(weights), 1.0)
            return heaviest._replace(albedo=np.minimum(albedo, 1.0))
        try:
            return _mixed(parts, weights) if is_constant else Mix(parts[0], parts[1], weight)
        except InvalidValueError:
            node.replaced("has too many parts, and is replaced by the heaviest")
            return heaviest

    def _dielectric(self, node: Node, flipped: bool) -> Material:
        inside, outside = _ior(node, "int_ior", "bk7"), _ior(node, "ext_ior", "air")
        # Mitsuba is told both sides of a surface. We are told the inside, and find the outside among the other solids.
        if abs(outside - 1.0) > _SAME_IOR and any(abs(outside - other) <= _SAME_IOR for other in self._insides):
            node.warn("ext_ior of a dielectric is replaced by the index of whatever solid is around it")
            outside = 1.0
        return node.element.call(
            Dielectric,
            ior=inside / outside,
            specular_color=fraction(node, "specular_reflectance", 1.0, flipped),
            transmission_color=fraction(node, "specular_transmittance", 1.0, flipped),
            **_microfacet(node, flipped),
        )


def _mixed(parts: list[Material], weights: Sequence[float]) -> Material:
    """Return a balanced tree of mixes. Weights that add up to less than 1 leave the rest black."""
    if (total := sum(weights)) < 1.0 - 1e-6:
        parts, weights, total = [*parts, Lambertian(0.0)], [*weights, 1.0 - total], 1.0
    parts, weights = [x for x, weight in zip(parts, weights, strict=True) if weight], [x for x in weights if x]
    if len(parts) == 1:
        return parts[0]
    halves = slice(len(parts) // 2), slice(len(parts) // 2, None)
    first, second = (_mixed(parts[x], [weight / sum(weights[x]) for weight in weights[x]]) for x in halves)
    return Mix(first, second, sum(weights[halves[1]]) / total)


def _on_both_sides(material: Material) -> Material:
    if isinstance(material, Mix):
        material = material._replace(first=_on_both_sides(material.first), second=_on_both_sides(material.second))
    return material._replace(backface="same")


def _is_plain_diffuse(material: Material) -> bool:
    has_texture = any(isinstance(value, Texture) for value in vars(material).values())
    return isinstance(material, Lambertian) and material.opacity == 1.0 and not has_texture


def _ior(node: Node, name: str, default: str) -> float:
    given = node.take(name, "float", "integer", "string")
    if given is None or (given.tag == "string" and not given.attributes.get("value", "")[:1].isdigit()):
        return DIELECTRICS[node.choice(name, default, DIELECTRICS)]
    (ior,) = floats(given, "value", (1,))
    if ior < 1e-6:
        raise node.invalid(name, "must be above 0")
    return ior


def _coat_ior(node: Node, default: str) -> float:
    ior = _ior(node, "int_ior", default) / _ior(node, "ext_ior", "air")
    if not 0.999 <= ior <= HIGHEST_COAT_IOR:
        node.warn(f"the index of {node.title} is brought between 1 and {HIGHEST_COAT_IOR:g}")
    return min(max(ior, 1.0), HIGHEST_COAT_IOR)


def _microfacet(node: Node, flipped: bool, isotropic: bool = False) -> dict[str, Any]:
    if not node.type.startswith("rough") and node.type != "pplastic":
        return {}
    node.ignore("sample_visible")
    distribution = node.choice("distribution", "beckmann", ("beckmann", "ggx", "phong", "as"))
    if distribution in ("phong", "as"):
        node.warn(f"the {distribution} distribution is approximated by Beckmann's")
    fields: dict[str, Any] = {"distribution": "ggx" if distribution == "ggx" else "beckmann"}
    if isotropic or not ("alpha_u" in node or "alpha_v" in node):
        return fields | {"roughness": roughness(node, "alpha", flipped)}
    along_u, along_v = roughness(node, "alpha_u", flipped), roughness(node, "alpha_v", flipped)
    return fields | {"roughness": along_u, "roughness_v": None if along_u == along_v else along_v}


def _diffuse(node: Node, flipped: bool) -> Material:
    name = next((name for name in ("diffuse_reflectance", "transmittance") if name in node), "reflectance")
    albedo = fraction(node, name, 0.5, flipped)
    if node.type != "diffuse":
        node.replaced("is approximated by a diffuse one")
    return node.element.call(Lambertian, albedo=albedo, backface="same" if node.type == "difftrans" else "black")


def _conductor(node: Node, flipped: bool) -> Material:
    names = [*CONDUCTORS, *(f"{name}_palik" for name in CONDUCTORS if name != "none")]
    name = node.choice("material", "Cu" if node.is_old else "none", names)
    if name.endswith("_palik") and name not in ("Na_palik", "Ni_palik", "V_palik"):
        node.warn(f"the conductor {name} is approximated by another measurement of the same material")
    index = np.reshape(CONDUCTORS[name.removesuffix("_palik")], (2, 3))
    outside = _ior(node, "ext_eta", "air" if node.is_old else "vacuum")
    ior, extinction = (
        varying(node, part, 1.0, flipped) if part in node else known
        for part, known in zip(("eta", "k"), index, strict=True)
    )
    return node.element.call(
        Conductor,
        ior=ior if isinstance(ior, Texture) else ior / outside,
        extinction=extinction if isinstance(extinction, Texture) else extinction / outside,
        specular_color=fraction(node, "specular_reflectance", 1.0, flipped),
        backface="black",
        **_microfacet(node, flipped),
    )


def _plastic(node: Node, flipped: bool) -> Material:
    if node.type == "pplastic":
        node.warn("the pplastic bsdf is approximated by rough plastic")
    return node.element.call(
        Plastic,
        albedo=fraction(node, "diffuse_reflectance", 0.5, flipped),
        specular_color=fraction(node, "specular_reflectance", 1.0, flipped),
        ior=_coat_ior(node, "polypropylene"),
        nonlinear=node.boolean("nonlinear"),
        backface="black",
        **_microfacet(node, flipped, isotropic=True),
    )


def _thin_dielectric(node: Node, flipped: bool) -> Material:
    ior = _ior(node, "int_ior", "bk7") / _ior(node, "ext_ior", "air")
    tint = fraction(node, "specular_transmittance", 1.0, flipped)
    # Both faces of a sheet reflect, so it is given the index at which one face would reflect as much head-on.
    once = ((ior - 1.0) / (ior + 1.0)) ** 2
    amplitude = min(math.sqrt(2.0 * once / (1.0 + once)), 0.99)
    fields = {"roughness": 0.0, "transmission": 1.0, "thin": True, "ior": (1.0 + amplitude) / (1.0 - amplitude)}
    node.replaced("is approximated by thin Principled glass")
    return node.element.call(Principled, base_color=tint, **fields)


def _principled(node: Node, flipped: bool) -> Material:
    is_thin, base = node.type == "principledthin", fraction(node, "base_color", 0.5, flipped)
    if "eta" in node or is_thin:
        ior = float(color(node, "eta", 1.5).mean())
    else:  # `specular` is the share that is reflected head-on, in units of 8%
        ior = 2.0 / (1.0 - math.sqrt(0.08 * min(max(float(color(node, "specular", 0.5).mean()), 0.0), 12.0))) - 1.0
    transmission, coat = scalar(node, "spec_trans", 0.0, flipped), scalar(node, "clearcoat", 0.0, flipped)
    gloss, sheen = (float(np.clip(color(node, name, 0.0).mean(), 0, 1)) for name in ("clearcoat_gloss", "sheen"))
    fields = {
        "metallic": scalar(node, "metallic", 0.0, flipped),
        "roughness": scalar(node, "roughness", 0.5, flipped),
        # Disney's coat and sheen are much fainter than glTF's.
        "clearcoat": coat if isinstance(coat, Texture) else 0.25 * coat,
        "clearcoat_roughness": math.sqrt(0.1 - 0.099 * gloss) if coat != 0.0 else 0.0,
        "sheen_color": 0.25 * sheen,
        "backface": "black" if transmission == 0.0 and not is_thin else "same",
    }
    node.replaced("is approximated by glTF's Principled")
    ior = min(max(ior, 1.0), 1000.0)
    return node.element.call(Principled, base_color=base, ior=ior, transmission=transmission, thin=is_thin, **fields)


def _phong(node: Node, flipped: bool) -> Material:
    node.ignore("ensure_energy_conservation")
    diffuse = fraction(node, "diffuse_reflectance", 0.5, flipped)
    gloss = fraction(node, "specular_reflectance", 0.2, flipped)
    if node.type == "phong":
        given = varying(node, "exponent", 30.0, flipped)
        exponent = given if isinstance(given, Texture) else float(given.mean())
    else:
        alpha = float(color(node, "alpha", 0.1).mean())
        along_u, along_v = (float(color(node, name, alpha).mean()) for name in ("alpha_u", "alpha_v"))
        exponent = 0.5 / max(along_u * along_v, 1e-6)
        node.replaced("is approximated by Phong's")
    return node.element.call(Phong, albedo=diffuse, specular_color=gloss, shininess=exponent, backface="black")
