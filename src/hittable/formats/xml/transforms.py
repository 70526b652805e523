"""The elements that transform or clip their parent."""

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from hittable.formats.xml.document import Element
from hittable.formats.xml.values import fixed_rows, numbers
from hittable.geometry import transform
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.transform import IDENTITY, Matrix


def split_at_last_clip(steps: Sequence[Element]) -> tuple[Sequence[Element], Matrix]:
    """Return the steps up to the last <clip>, and the transform that those after it make."""
    count = max((k + 1 for k, step in enumerate(steps) if step.tag == "clip"), default=0)
    return steps[:count], combined_transform(steps[count:])


def after_steps(hittable: Hittable, steps: Iterable[Element]) -> Hittable:
    """Transform and clip a hittable, in the order written."""
    for is_clip, run in itertools.groupby(steps, lambda step: step.tag == "clip"):
        if is_clip:
            for step in run:
                hittable = _clipped(hittable, step)
        else:
            hittable = Instance(hittable, combined_transform(run))
    return hittable


def combined_transform(steps: Iterable[Element]) -> Matrix:
    """Compose the steps in the order written. Returns `IDENTITY` itself if there are none."""
    matrix = IDENTITY
    for step in steps:
        step.check_empty()
        own = TRANSFORMS[step.tag](step)
        with step.error_context(), np.errstate(over="ignore", invalid="ignore"):
            matrix = transform.checked(f"<{step.tag}>", own @ matrix)
    return matrix


def _clipped(hittable: Hittable, element: Element) -> Hittable:
    element.check_attributes((), ["point", "normal"])
    element.check_empty()
    point, normal = numbers(element, "point", (3,)), numbers(element, "normal", (3,))
    return element.call(hittable.clipped, point, normal)


def _translate(element: Element) -> Matrix:
    element.check_attributes((), ["by"])
    return element.call(transform.translation, numbers(element, "by", (3,)))


def _scale(element: Element) -> Matrix:
    element.check_attributes((), ["by"])
    factors = numbers(element, "by", (1, 3))
    return element.call(transform.scaling, factors if len(factors) == 3 else factors[0])


def _rotate(element: Element) -> Matrix:
    element.check_attributes((), ["axis", "degrees"])
    axis, (degrees,) = numbers(element, "axis", (3,)), numbers(element, "degrees", (1,))
    return element.call(transform.rotation, axis, degrees)


def _matrix(element: Element) -> Matrix:
    element.check_attributes((), ["rows"])
    is_linear = len(element.attributes["rows"].replace(",", " ").replace(";", " ").split()) == 9
    rows = fixed_rows(element, "rows", 3 if is_linear else 4)
    return element.call(transform.checked, "<matrix>", rows)


TRANSFORMS: dict[str, Callable[[Element], Matrix]] = {
    "translate": _translate,
    "scale": _scale,
    "rotate": _rotate,
    "matrix": _matrix,
}
STEPS = (*TRANSFORMS, "clip")
