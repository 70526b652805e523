"""Converting an MTL material to one of ours."""

import math
from typing import Any

import numpy as np

from hittable.fields.color import srgb
from hittable.formats.import_log import ImportLog
from hittable.formats.obj.mtl.definitions import Definition, Map, without_comment
from hittable.formats.referenced_files import find_file, find_texture, has_alpha
from hittable.materials.lambertian import Lambertian
from hittable.materials.material import Material
from hittable.materials.principled import Principled
from hittable.textures.bitmap import Bitmap
from hittable.textures.texels import Texels
from hittable.textures.vertex_color import VertexColor

_DIFFUSE, _MIRRORS, _GLASSES = (0, 1), (3, 5, 8), (6, 7)  # values of illum
_PBR = {"pr", "pm", "ps", "pc", "map_pr", "map_pm", "map_ps"}
_BUMP_HEIGHT = 0.001  # of the model's diagonal, since the format gives heights no unit
_CHANNELS = {"r": "r", "g": "g", "b": "b", "m": "a"}


class MaterialConverter:
    def __init__(self, definition: Definition, log: ImportLog, has_uvs: bool, has_colors: bool, size: float) -> None:
        self._size = size
        self._definition, self._log, self._has_colors = definition, log, has_colors
        self._values = definition.values
        self._maps: dict[str, tuple[Map, Texels]] = {}
        if definition.maps and not has_uvs:
            log.add("textures are left out, since the faces have no texture coordinates")
        for keyword, statement in definition.maps.items() if has_uvs else ():
            if keyword == "map_refl" and not definition.is_from_blender:
                log.add("reflection maps are skipped, since reflections are traced")
            elif texels := self._texels(statement):
                self._maps["map_pm" if keyword == "map_refl" else keyword] = statement, texels

    def material(self) -> Material:
        illum, ior = self._number("illum", 2), self._number("ni", 1)
        is_glass = illum in _GLASSES and ior > 1 and not self._definition.is_from_blender
        common = {"emission": self._color("ke", 0.0, math.inf), "normal_map": self._normal_map()}
        common |= self._bump_map()
        if self._number("aniso", 0):
            self._log.add("anisotropy (aniso) is not used")
        ior = min(ior, 1000.0) if ior > 1 else 1.5  # exporters write 0 or 1 where they have none
        if is_glass:
            roughness = self._roughness() if {"ns", "pr"} & self._values.keys() else 0.0
            return Principled(self._color("tf", 1.0), 0.0, roughness, ior=ior, transmission=1.0, **common)
        if set(self._values.get("tf", ())) not in (set(), {0}, {1}):
            self._log.add("the transmission filter (Tf) is used only with illum 6 or 7")
        common["opacity"] = self._opacity()
        color = self._color("kd", 0.8)
        if self._has_colors and not isinstance(color, Bitmap):
            color = VertexColor(self._color("kd", 1.0))
        is_specular = illum not in _DIFFUSE and (any(self._values.get("ks", ())) or "map_ks" in self._maps)
        if not is_specular and not _PBR & {*self._values, *self._maps}:
            return Lambertian(color, **common)
        # A mirror reflects Ks. Elsewhere Ks sets a highlight's strength, for which 0.5 is the usual value.
        is_mirror = illum in _MIRRORS and not self._definition.is_from_blender
        gain = ((ior + 1) / (ior - 1)) ** 2 if is_mirror else 2.0
        return Principled(
            color,
            self._scalar("pm"),
            self._roughness(),
            ior=ior,
            specular_color=self._color("ks", 0.0, gain=gain) if is_specular else 1.0,
            clearcoat=self._scalar("pc"),
            clearcoat_roughness=self._scalar("pcr"),
            sheen_color=self._scalar("ps"),
            **common,
        )

    def _number(self, keyword: str, default: float) -> float:
        return self._values.get(keyword, (default,))[0]

    def _color(self, keyword: str, default: float, most: float = 1.0, gain: float = 1.0) -> Any:
        given = np.array(self._values.get(keyword, (default,) * 3))
        if most == 1.0 and 2 < given.max() <= 255 and (given == np.rint(given)).all():  # bytes, as in a colour picker
            given = srgb(given / 255).astype(np.float64)
        given = np.minimum(given, most)
        if f"map_{keyword}" not in self._maps:
            return given * gain
        # Exporters write black for a colour that a map stands in for.
        return self._bitmap(f"map_{keyword}", gain * (given if keyword in self._values and given.any() else 1.0))

    def _scalar(self, keyword: str) -> Any:
        if f"map_{keyword}" in self._maps:
            return self._bitmap(f"map_{keyword}", is_scalar=True)
        return min(self._number(keyword, 0), 1.0)

    def _roughness(self) -> Any:
        if "pr" in self._values or "map_pr" in self._maps:
            return self._scalar("pr")
        if self._definition.is_from_blender:
            if "map_ns" in self._maps:
                return self._bitmap("map_ns", is_scalar=True)
            return 1 - math.sqrt(min(self._number("ns", 250) / 1000, 1.0))
        roughness = (2 / (self._number("ns", 30) + 2)) ** 0.25  # gives a highlight of the same width
        return self._bitmap("map_ns", roughness - 1, 1.0, is_scalar=True) if "map_ns" in self._maps else roughness

    def _opacity(self) -> Any:
        opacity = min(self._number("d", 1 - min(self._number("tr", 0), 1.0)), 1.0)
        for keyword in ("map_d", "map_tr"):
            if self._is_color_map(keyword):  # exporters name it again for its alpha, even where it is all opaque
                if has_alpha(self._maps[keyword][1]):
                    return self._bitmap(keyword, opacity or 1.0, is_scalar=True, channel="a")
                return opacity or 1.0
        if "map_d" in self._maps:
            channel = "a" if has_alpha(self._maps["map_d"][1]) else "rgb"
            return self._bitmap("map_d", opacity or 1.0, is_scalar=True, channel=channel)
        if "map_tr" in self._maps:
            return self._bitmap("map_tr", -1.0, 1.0, is_scalar=True)
        if opacity == 0 and "d" not in self._values:
            self._log.add("'Tr 1' without d is taken for opaque, as some exporters mean it, not for invisible")
            return 1.0
        return opacity

    def _is_color_map(self, keyword: str) -> bool:
        """Whether a map uses the image of `map_Kd`, with no channel of its own chosen."""
        if keyword not in self._maps or "map_kd" not in self._maps:
            return False
        statement, texels = self._maps[keyword]
        return texels is self._maps["map_kd"][1] and not statement.word("imfchan")

    def _normal_map(self) -> Bitmap | None:
        keyword = "map_norm" if "map_norm" in self._maps else "map_bump"
        if keyword not in self._maps:
            return None
        statement, texels = self._maps[keyword]
        if keyword == "map_bump" and not _holds_normals(texels):
            return None
        (strength,) = statement.numbers("bm", 1.0)
        factor = np.array([strength, strength, 1.0])
        return self._bitmap(keyword, factor, (1 - factor) / 2)

    def _bump_map(self) -> dict[str, Any]:
        if "map_bump" not in self._maps or _holds_normals(self._maps["map_bump"][1]):
            return {}
        (strength,) = self._maps["map_bump"][0].numbers("bm", 1.0)
        return {
            "bump_map": self._bitmap("map_bump", is_scalar=True),
            "bump_height": strength * _BUMP_HEIGHT * self._size,
        }

    def _bitmap(
        self, keyword: str, factor: Any = 1.0, bias: Any = 0.0, *, is_scalar: bool = False, channel: str = "rgb"
    ) -> Bitmap:
        statement, texels = self._maps[keyword]
        base, gain = statement.numbers("mm", 0.0, 1.0)
        if any(statement.numbers("t", 0.0, 0.0)):
            self._log.add("a map's turbulence (-t) is not used")
        return Bitmap(
            texels,
            color_space={"linear": "linear", "srgb": "srgb"}.get(statement.word("colorspace"), "auto"),
            wrap="clamp" if statement.word("clamp") == "on" else "repeat",
            scale=tuple(statement.numbers("s", 1.0, 1.0)),
            offset=tuple(statement.numbers("o", 0.0, 0.0)),
            channel=_CHANNELS.get(statement.word("imfchan"), channel) if is_scalar else "rgb",
            factor=factor * gain,
            bias=factor * base + bias,
        )

    def _texels(self, statement: Map) -> Texels | None:
        path, name = self._definition.path, statement.file.strip('"')
        place = f"{path}, line {statement.line}"
        if not find_file(path, name, place):
            name = without_comment(name).strip('"')
        return find_texture(path, name, place, self._log)


def _holds_normals(texels: Texels) -> bool:
    """Whether a `bump` image is a normal map, which is mostly blue, and not a grey height map."""
    height, width, channels = texels.pixels.shape
    if channels < 3:
        return False
    red, green, blue = texels.pixels[:: height // 64 + 1, :: width // 64 + 1, :3].mean(axis=(0, 1), dtype=np.float64)
    return bool(blue > 1.25 * max(red, green))
