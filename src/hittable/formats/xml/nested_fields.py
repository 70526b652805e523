"""Reading the textures, materials and shapes that are nested in the element whose field holds them."""

from collections.abc import Iterable, Mapping
from typing import Any

from hittable.fields.field import Field
from hittable.fields.kinds import Kind
from hittable.fields.wording import near_miss
from hittable.formats.xml.document import Element
from hittable.textures.texture import Texture

FIELD = "field"


def fields_inside(
    element: Element, fields: Mapping[str, Field], items: Iterable[tuple[Element, Any]]
) -> dict[str, Any]:
    """Return the objects of an element's children, by their fields' names. `fields` is keyed by attribute.

    Children with `field="name[]"` make a list.
    """
    found: dict[str, Any] = {}
    for child, made in items:
        open_to_it = [attribute for attribute, field in fields.items() if _takes(field, made)]
        listing = f"; <{element.tag}> takes one for {', '.join(open_to_it)}"
        if not open_to_it:
            raise child.error(f"<{child.tag}> cannot go inside <{element.tag}>")
        if FIELD not in child.attributes:
            raise child.invalid(f"<{child.tag}> needs the attribute {FIELD!r}, to say what it feeds{listing}")
        attribute = child.attributes[FIELD].strip()
        is_item, attribute = attribute.endswith("[]"), attribute.removesuffix("[]")
        if attribute not in open_to_it:
            hint = listing if attribute in fields else near_miss(attribute, open_to_it) or listing
            what = "a texture" if isinstance(made, Texture) else f"<{child.tag}>"
            raise child.invalid(f"{what} cannot feed {attribute!r}{hint}")
        name = fields[attribute].name
        if attribute in element.attributes or (name in found and not (is_item and isinstance(found[name], list))):
            raise child.invalid(f"{attribute} of <{element.tag}> is given twice")
        found[name] = [*found.get(name, ()), made] if is_item else made
    return found


def _takes(field: Field, made: Any) -> bool:
    if field.kind is Kind.OBJECT:
        return isinstance(made, field.holds)
    return made is not None if field.kind is Kind.ANY else field.takes_texture and isinstance(made, Texture)
