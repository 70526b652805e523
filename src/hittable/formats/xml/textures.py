"""Reading textures, which are nested in the element whose field they drive."""

from collections.abc import Iterable, Mapping
from typing import Any

from hittable.fields.field import Field
from hittable.fields.wording import near_miss
from hittable.formats.xml.document import Element
from hittable.textures.texture import Texture

FIELD = "field"


def textures_inside(
    element: Element, fields: Mapping[str, Field], items: Iterable[tuple[Element, Any]]
) -> dict[str, Texture]:
    """Return the textures among an element's children, by their fields' names. `fields` is keyed by attribute."""
    open_to_textures = [attribute for attribute, field in fields.items() if field.takes_texture]
    listing = f"; <{element.tag}> takes one for {', '.join(open_to_textures)}"
    found: dict[str, Texture] = {}
    for child, made in items:
        if not isinstance(made, Texture) or not open_to_textures:
            raise child.error(f"<{child.tag}> cannot go inside <{element.tag}>")
        if FIELD not in child.attributes:
            raise child.invalid(f"<{child.tag}> needs the attribute {FIELD!r}, to say what it feeds{listing}")
        attribute = child.attributes[FIELD].strip()
        if attribute not in open_to_textures:
            hint = listing if attribute in fields else near_miss(attribute, open_to_textures) or listing
            raise child.invalid(f"a texture cannot feed {attribute!r}{hint}")
        if attribute in element.attributes or fields[attribute].name in found:
            raise child.invalid(f"{attribute} of <{element.tag}> is given twice")
        found[fields[attribute].name] = made
    return found
