"""Which materials are worth sampling lights for."""

from hittable.compiler.objects.forms import Fixed, Form
from hittable.fields.plugin import provides


def takes_light(form: Form) -> bool:
    """Whether `evaluate` can give anything for materials of this form. For polished glass or metal it cannot."""
    if not provides(form.cls, "evaluate"):
        return False
    author = next(base for base in form.cls.__mro__ if "evaluate" in vars(base))
    parts = [form.part(name) for name in vars(author).get("_smooth_without", ())]
    return not parts or not all(isinstance(part, Fixed) and not part.value for part in parts)
