"""glTF's references to textures, as bitmaps."""

import math
from pathlib import Path
from typing import Any

from hittable.formats.gltf.document import Document
from hittable.formats.gltf.json_object import JsonObject
from hittable.formats.gltf.ktx2 import ktx2_contents, read_ktx2
from hittable.formats.referenced_files import read_texture
from hittable.textures.bitmap import Bitmap
from hittable.textures.texels import Texels

_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST = 9728


class Textures:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._images: dict[str, Texels | None] = {}

    def texels(self, reference: JsonObject) -> Texels | None:
        """Read a texture's image. Returns None if there is no reference, or the image is missing or unreadable."""
        if not reference:
            return None
        texture = self._document.follow(reference, "index", "textures")
        holders = (texture, texture.extension("EXT_texture_webp"), texture.extension("KHR_texture_basisu"))
        if (holder := next((holder for holder in holders if "source" in holder), None)) is None:
            self._document.log.add("textures with no image in a supported format are left out", texture.place)
            return None
        image = self._document.follow(holder, "source", "images")
        if image.place not in self._images:
            self._images[image.place] = self._read(image)
        return self._images[image.place]

    def bitmap(self, reference: JsonObject, texels: Texels, **fields: Any) -> Bitmap:
        texture = self._document.follow(reference, "index", "textures")
        sampler = self._document.follow(texture, "sampler", "samplers") if "sampler" in texture else None
        if sampler:
            across, along = (_WRAPS[sampler.choice(key, _WRAPS, 10497)] for key in ("wrapS", "wrapT"))
            fields |= {"wrap": across, "wrap_v": "same" if along == across else along}
            fields["filter"] = "nearest" if sampler.integer("magFilter", 0) == _NEAREST else "bilinear"
        transform = reference.extension("KHR_texture_transform")
        angle, scale = transform.number("rotation", 0.0), transform.numbers("scale", (1, 1))
        u, v = transform.numbers("offset", (0, 0))
        # glTF's v runs down from the top, so it scales and turns about our (0, 1).
        offset = u + math.sin(angle) * scale[1], 1 - v - math.cos(angle) * scale[1]
        return Bitmap(texels, scale=tuple(scale), rotation=math.degrees(angle), offset=offset, **fields)

    def _read(self, image: JsonObject) -> Texels | None:
        document = self._document
        source: bytes | Path | None
        if "bufferView" in image:
            source = bytes(document.view(document.follow(image, "bufferView", "bufferViews")))
        elif (source := document.source(image)) is None:
            document.log.add("missing textures are left out", repr(image.text("uri")[:200]))
            return None
        if contents := ktx2_contents(source):
            return read_ktx2(contents, image.title, document.log)
        return read_texture(source, image.title, document.log)
