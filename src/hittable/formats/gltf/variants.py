"""KHR_materials_variants, which gives primitives other materials under a name such as that of a colourway."""

from hittable.formats.gltf.document import Document
from hittable.formats.gltf.json_object import JsonObject

_EXTENSION = "KHR_materials_variants"


def variants_of(document: Document) -> list[JsonObject]:
    return document.root.extension(_EXTENSION).children("variants")


def material_of(document: Document, primitive: JsonObject, variant: int | None) -> JsonObject | None:
    """Return the material that a primitive has in a variant, or else its own, if it has one."""
    mappings = [] if variant is None else primitive.extension(_EXTENSION).children("mappings")
    holder = next((mapping for mapping in mappings if variant in mapping.integers("variants")), None)
    if holder is None and "material" not in primitive:
        return None
    return document.follow(holder or primitive, "material", "materials")
