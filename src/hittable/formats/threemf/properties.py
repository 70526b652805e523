"""3MF's property groups, as tables of colours and texture coordinates."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.formats.assemblies import UNPAINTED
from hittable.formats.import_log import ImportLog
from hittable.formats.mesh_parts import linear_colors
from hittable.formats.referenced_files import has_alpha, read_texture
from hittable.formats.threemf.markup import Node
from hittable.formats.threemf.package import Package
from hittable.materials.lambertian import Lambertian
from hittable.materials.material import Material
from hittable.materials.mix import Mix
from hittable.textures.bitmap import Bitmap
from hittable.textures.texels import Texels
from hittable.textures.vertex_color import VertexColor

_COLOR = re.compile(r"#([0-9a-f]{6})([0-9a-f]{2})?", re.IGNORECASE)
_WRAPS = {"wrap": "repeat", "mirror": "mirror", "clamp": "clamp", "none": "clamp"}


class Group(NamedTuple):
    """A row for each property of a group.

    colors: linear RGBA, which lies under the texture if there is one.
    material: shows the texture, at `uvs`.
    """

    colors: NDArray[np.float32]
    uvs: NDArray[np.float32] | None = None
    material: Material | None = None


class Properties:
    """Converts the property groups among one model's resources, each when it is first used."""

    def __init__(self, package: Package, resources: dict[int, Node], log: ImportLog) -> None:
        self._package, self._resources, self._log = package, resources, log
        self._groups: dict[int, Group | None] = {}
        self._images: dict[Node, Texels | None] = {}

    def group(self, number: int) -> Group | None:
        """Return a group, or None if there is none of a kind that is read."""
        if number not in self._groups:
            node = self._resources.get(number)
            if node and "displaypropertiesid" in node.attributes:
                self._log.add("display properties are not used, so materials are matte")
            self._groups[number] = self._converted(node) if node else None
        return self._groups[number]

    def _converted(self, node: Node) -> Group | None:
        if node.tag == "multiproperties":
            return self._layered(node)
        if node.tag == "texture2dgroup":
            return self._textured(node, slice(None), _unpainted(len(node.children)), is_layer=False)
        if (colors := self._colors(node)) is None:
            return None
        if node.tag == "colorgroup":  # its alpha is only for blending layers
            colors[:, 3] = 1
        return Group(colors)

    def _colors(self, node: Node) -> NDArray[np.float32] | None:
        if node.tag == "colorgroup":
            return self._parsed(node.all("color"), "color")
        if node.tag == "basematerials":
            colors = self._parsed(node.all("base"), "displaycolor")
            colors[colors[:, 3] == 0, 3] = 1  # SolidWorks writes 00 for opaque
            return colors
        if node.tag == "compositematerials":
            return self._composites(node)
        return None

    def _parsed(self, nodes: list[Node], attribute: str) -> NDArray[np.float32]:
        matches = [_COLOR.fullmatch(node.text(attribute, "")) for node in nodes]
        codes = "".join(found[1] + (found[2] or "ff") if found else "00000000" for found in matches)
        levels = np.frombuffer(bytes.fromhex(codes), np.uint8).reshape(-1, 4)
        colors = np.column_stack([linear_colors(levels[:, :3], 255), levels[:, 3] / np.float32(255)])
        for row in (row for row, found in enumerate(matches) if not found):
            self._log.add("colours that are not like #RRGGBB are left out", f"line {nodes[row].line}")
            colors[row] = UNPAINTED
        return colors

    def _composites(self, node: Node) -> NDArray[np.float32] | None:
        bases, chosen = self._resources.get(node.integer("matid")), node.numbers("matindices").astype(np.int64)
        colors = self._colors(bases) if bases and bases.tag == "basematerials" else None
        if colors is None or not len(chosen) or not _are_rows(chosen, len(colors)):
            return None
        shares = _padded(node.all("composite"), "values", len(chosen)).clip(0, 1)
        shares[~shares.any(axis=1)] = 1
        mixed: NDArray[np.float32] = (shares / shares.sum(axis=1, keepdims=True) @ colors[chosen]).astype(np.float32)
        return mixed.clip(0, 1)

    def _layered(self, node: Node) -> Group | None:
        layers = [self._resources.get(int(number)) for number in node.numbers("pids")]
        methods = ["mix", *node.text("blendmethods", "").split(), *["mix"] * len(layers)]
        indices = _padded(node.all("multi"), "pindices", len(layers)).astype(np.int64)
        group = Group(_unpainted(len(indices)))
        for depth, (layer, method, rows) in enumerate(zip(layers, methods, indices.T, strict=False)):
            if layer is None or not _are_rows(rows, len(layer.children)):
                return None
            # Over a base material, the first layer that multiplies is taken as opaque, with nothing to multiply.
            is_opaque = depth == 0 or (depth == 1 and method == "multiply" and _is_material(layers[0]))
            if group.material or (layer.tag == "texture2dgroup" and method == "multiply" and not is_opaque):
                self._log.add("layers are approximated by their last texture over the colours", f"line {node.line}")
            if layer.tag == "texture2dgroup":
                group = self._textured(layer, rows, group.colors, is_layer=not is_opaque)
            elif (colors := self._colors(layer)) is None or not _are_rows(rows, len(colors)):
                return None
            elif _is_material(layer):
                group.colors[:] = colors[rows]
            else:
                under, over, alpha = group.colors[:, :3], colors[rows, :3], colors[rows, 3:]
                under[:] = (
                    over if is_opaque else over * under if method == "multiply" else under + alpha * (over - under)
                )
        return group

    def _textured(self, node: Node, rows: Any, colors: NDArray[np.float32], is_layer: bool) -> Group:
        texture = self._resources.get(node.integer("texid"))
        if texture is None or not (texels := self._image(texture)):
            if texture is None:
                self._log.add("missing textures are left out", f"resource {node.integer('texid')}")
            return Group(colors)
        styles = [texture.text(f"tilestyle{axis}", "wrap") for axis in "uv"]
        uvs = np.column_stack([_padded(node.children, axis, 1) for axis in "uv"]).astype(np.float32)[rows]
        if ((uvs < 0) | (uvs > 1))[:, np.array(styles) == "none"].any():
            self._log.add("a texture that is not tiled has its edges drawn out", f"line {texture.line}")
        across, along = (_WRAPS.get(style, "repeat") for style in styles)
        fields: dict[str, Any] = {"wrap": across, "wrap_v": "same" if along == across else along}
        fields["filter"] = "nearest" if texture.text("filter", "auto") == "nearest" else "bilinear"
        material: Material = Lambertian(Bitmap(texels, **fields))
        if is_layer and has_alpha(texels):
            material = Mix(Lambertian(VertexColor()), material, Bitmap(texels, channel="a", **fields))
        return Group(colors, uvs, material)

    def _image(self, texture: Node) -> Texels | None:
        if texture not in self._images:
            self._images[texture] = None
            if (name := texture.text("path", "")) in self._package:
                self._images[texture] = read_texture(self._package.contents(name), texture.place, self._log)
            else:
                self._log.add("missing textures are left out", repr(name[:200]))
        return self._images[texture]


def _is_material(node: Node | None) -> bool:
    return node is not None and node.tag in ("basematerials", "compositematerials")


def _unpainted(count: int) -> NDArray[np.float32]:
    return np.tile(np.array(UNPAINTED, np.float32), (count, 1))


def _are_rows(indices: NDArray[np.int64], count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())


def _padded(nodes: list[Node], attribute: str, width: int) -> NDArray[np.float64]:
    """Read a list of numbers from each node into a row, which is cut short or filled up with zeros."""
    table = np.zeros((len(nodes), width))
    for row, node in zip(table, nodes, strict=True):
        values = node.numbers(attribute)[:width]
        row[: len(values)] = values
    return table
