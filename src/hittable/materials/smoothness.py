"""Decides which materials need next event estimation."""

from typing import Any

from hittable.compiler.objects.forms import Fixed, Form
from hittable.fields.plugin import describes, provides


def takes_light(form: Form) -> bool:
    """Whether `evaluate` can give anything for materials of this form. For polished glass or metal it cannot."""
    cls: Any = form.cls
    if not describes(cls, "specular_when_zero", "evaluate"):
        return provides(cls, "evaluate")
    parts = [dict(form.members).get(name) for name in cls.specular_when_zero]
    return provides(cls, "evaluate") and not all(isinstance(part, Fixed) and not part.value for part in parts)
