"""Converting glTF's materials to ours."""

import math
from typing import Any, NamedTuple

import numpy as np

from hittable.formats.gltf.json_object import JsonObject
from hittable.formats.gltf.textures import Textures
from hittable.formats.import_log import ImportLog
from hittable.formats.referenced_files import has_alpha
from hittable.materials.emissive import Emissive
from hittable.materials.material import Material
from hittable.materials.principled import Principled
from hittable.textures.texture import Texture
from hittable.textures.vertex_color import VertexColor

_MAX_IOR = 1000.0
_FLAT = (0.5, 0.5, 1.0)


class VertexInputs(NamedTuple):
    """What a primitive's vertices have for a material to read. `uv_sets` are the numbers of their TEXCOORDs."""

    uv_sets: tuple[int, ...]
    has_colors: bool
    has_alphas: bool


class MaterialConverter:
    """Converts a material, for primitives with certain inputs.

    `sets` are the numbers of the sets of UVs that the mesh must keep as its `uvs` and `uvs2`.
    """

    def __init__(self, entry: JsonObject, textures: Textures, log: ImportLog, inputs: VertexInputs) -> None:
        self._entry, self._textures, self._log, self._inputs = entry, textures, log, inputs
        self._follows_tangents = False
        self._used: list[int] = []
        self.sets = list(inputs.uv_sets[:2])
        with entry.error_context():
            self.material = self._material()
            # Tangents follow `uvs`, so the textures of directions, which are read first, must have those.
            is_misplaced = self._follows_tangents and self._used[0] != self.sets[0]
            if is_misplaced or not set(self._used) <= set(self.sets):
                self.sets = list(dict.fromkeys([*self._used, *inputs.uv_sets]))[:2]
                self.material = self._material()
                if len(set(self._used)) > 2:
                    log.add("textures on a third set of coordinates are left out", entry.place)

    def _material(self) -> Material:
        entry = self._entry
        is_unlit, is_double = bool(entry.extension("KHR_materials_unlit")), entry.flag("doubleSided")
        directions = {} if is_unlit else self._directions()
        pbr, glossy = entry.child("pbrMetallicRoughness"), entry.extension("KHR_materials_pbrSpecularGlossiness")
        holder, name = (glossy, "diffuse") if glossy and not is_unlit else (pbr, "baseColor")
        factor, reference = holder.numbers(f"{name}Factor", (1, 1, 1, 1)).clip(0, 1), holder.child(f"{name}Texture")
        color = self._textured(reference, VertexColor(factor[:3]) if self._inputs.has_colors else factor[:3])
        fields = {"opacity": self._opacity(reference, factor[3]), "backface": "same" if is_double else "cull"}
        if is_unlit:
            return Emissive(color, two_sided=is_double, **fields)
        strength = entry.extension("KHR_materials_emissive_strength").number("emissiveStrength", 1.0, 0.0)
        if (emissive := entry.numbers("emissiveFactor", (0, 0, 0)).clip(0) * strength).any():
            reference = entry.child("emissiveTexture")
            # Without its texture, a factor that was meant for a detail would make the whole surface emit.
            if (emission := self._textured(reference, emissive)) is not emissive or not reference:
                fields |= {"emission": emission, "two_sided": is_double}
        fields |= self._specular_glossiness(glossy) if glossy else self._metallic_roughness(pbr)
        return Principled(color, **fields | directions | self._layers() | self._iridescence() | self._transmission())

    def _directions(self) -> dict[str, Any]:
        """Convert the normal maps and the anisotropy, which are given along the tangent and the bitangent."""
        coat, brushed = (self._entry.extension(f"KHR_materials_{name}") for name in ("clearcoat", "anisotropy"))
        fields = {"normal_map": self._normal_map(self._entry.child("normalTexture"))}
        reference = coat.child("clearcoatNormalTexture")
        # In glTF a coat does not follow the normal map beneath it, unless it names the same one.
        if coat.number("clearcoatFactor", 0.0) > 0 and not reference.equals(self._entry.child("normalTexture")):
            fields["clearcoat_normal_map"] = self._normal_map(reference) or (fields["normal_map"] and _FLAT)
        if (strength := brushed.number("anisotropyStrength", 0.0, 0.0, 1.0)) > 0:
            reference = brushed.child("anisotropyTexture")
            fields["anisotropy"] = self._textured(reference, strength, "b")
            fields["anisotropy_rotation"] = math.degrees(brushed.number("anisotropyRotation", 0.0) % math.tau)
            if isinstance(bitmap := self._textured(reference, 1.0), Texture):
                fields["anisotropy_map"] = bitmap
        self._follows_tangents = bool(self._used)
        return fields

    def _metallic_roughness(self, pbr: JsonObject) -> dict[str, Any]:
        reference, specular = pbr.child("metallicRoughnessTexture"), self._entry.extension("KHR_materials_specular")
        tint = specular.numbers("specularColorFactor", (1, 1, 1)).clip(0)
        ior = self._entry.extension("KHR_materials_ior").number("ior", 1.5, 0.0, _MAX_IOR)
        return {
            "metallic": self._textured(reference, pbr.number("metallicFactor", 1.0, 0.0, 1.0), "b"),
            "roughness": self._textured(reference, pbr.number("roughnessFactor", 1.0, 0.0, 1.0), "g"),
            "ior": max(ior, 1.0) if ior else _MAX_IOR,  # 0 stands for infinity
            "specular_weight": self._scalar(specular, "specular", 1.0, "a"),
            "specular_color": self._textured(specular.child("specularColorTexture"), tint),
        }

    def _specular_glossiness(self, glossy: JsonObject) -> dict[str, Any]:
        """Convert specular-glossiness, with an IOR so high that `specular_color` is the reflectance itself."""
        reference, tint = glossy.child("specularGlossinessTexture"), glossy.numbers("specularFactor", (1, 1, 1))
        glossiness = glossy.number("glossinessFactor", 1.0, 0.0, 1.0)
        return {
            "roughness": self._textured(reference, -glossiness, "a", bias=1.0),
            "ior": _MAX_IOR,
            "specular_color": self._textured(reference, tint.clip(0, 1)),
        }

    def _layers(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        coat, sheen = (self._entry.extension(f"KHR_materials_{name}") for name in ("clearcoat", "sheen"))
        if coat.number("clearcoatFactor", 0.0) > 0:
            fields["clearcoat"] = self._scalar(coat, "clearcoat", 0.0, "r")
            fields["clearcoat_roughness"] = self._scalar(coat, "clearcoatRoughness", 0.0, "g")
        if (color := sheen.numbers("sheenColorFactor", (0, 0, 0)).clip(0, 1)).any():
            fields["sheen_color"] = self._textured(sheen.child("sheenColorTexture"), color)
            fields["sheen_roughness"] = self._scalar(sheen, "sheenRoughness", 0.0, "a")
        return fields

    def _iridescence(self) -> dict[str, Any]:
        film = self._entry.extension("KHR_materials_iridescence")
        if film.number("iridescenceFactor", 0.0) <= 0:
            return {}
        thinnest = film.number("iridescenceThicknessMinimum", 100.0, 0.0)
        spread = film.number("iridescenceThicknessMaximum", 400.0, 0.0) - thinnest
        return {
            "iridescence": self._scalar(film, "iridescence", 0.0, "r"),
            "iridescence_ior": film.number("iridescenceIor", 1.3, 1.0, _MAX_IOR),
            "iridescence_thickness": self._textured(
                film.child("iridescenceThicknessTexture"), spread, "g", bias=thinnest
            ),
        }

    def _transmission(self) -> dict[str, Any]:
        glass, volume = (self._entry.extension(f"KHR_materials_{name}") for name in ("transmission", "volume"))
        if glass.number("transmissionFactor", 0.0) <= 0:
            return {}
        transmission = self._scalar(glass, "transmission", 0.0, "r")
        if volume.number("thicknessFactor", 0.0) <= 0:
            return {"transmission": transmission, "thin": True}
        left = volume.numbers("attenuationColor", (1, 1, 1)).clip(1e-9, 1)
        distance = volume.number("attenuationDistance", 0.0)
        absorption = np.log(1 / left) / max(distance, 1e-20) if distance > 0 else 0.0
        return {"transmission": transmission, "absorption": absorption, "backface": "same"}  # light leaves by the back

    def _opacity(self, reference: JsonObject, alpha: float) -> Any:
        mode = self._entry.choice("alphaMode", ("OPAQUE", "MASK", "BLEND"), "OPAQUE")
        if mode == "OPAQUE":
            return 1.0
        cutoff = self._entry.number("alphaCutoff", 0.5) if mode == "MASK" else None
        texels, has_alphas = self._textures.texels(reference), self._inputs.has_alphas
        factor = VertexColor(alpha, channel="a") if has_alphas else alpha
        opacity = self._textured(reference, factor, "a", threshold=cutoff) if texels and has_alpha(texels) else factor
        if opacity is not factor:
            return opacity
        if has_alphas:
            return VertexColor(alpha, channel="a", threshold=cutoff)
        return alpha if cutoff is None else float(alpha >= cutoff)

    def _normal_map(self, reference: JsonObject) -> Any:
        factor = np.array([scale := reference.number("scale", 1.0), scale, 1.0])
        bitmap = self._textured(reference, factor, bias=(1 - factor) / 2)
        return None if isinstance(bitmap, np.ndarray) else bitmap

    def _scalar(self, holder: JsonObject, name: str, default: float, channel: str) -> Any:
        reference = holder.child(f"{name}Texture")
        return self._textured(reference, holder.number(f"{name}Factor", default, 0.0, 1.0), channel)

    def _textured(self, reference: JsonObject, factor: Any, channel: str = "rgb", **fields: Any) -> Any:
        """Return the texture times `factor`. A missing or unusable texture counts as white."""
        plain = factor + fields["bias"] if "bias" in fields else factor
        if (isinstance(factor, float) and factor == 0) or not (texels := self._textures.texels(reference)):
            return plain
        number = reference.extension("KHR_texture_transform").integer("texCoord", reference.integer("texCoord", 0))
        if number not in self._inputs.uv_sets:
            self._log.add(f"textures are left out where a mesh lacks their TEXCOORD_{number}", self._entry.place)
            return plain
        self._used.append(number)
        if number not in self.sets:
            return plain
        uv_set = self.sets.index(number) + 1
        return self._textures.bitmap(reference, texels, uv_set=uv_set, channel=channel, factor=factor, **fields)
