"""The elements that transform, clip or move their parent."""

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from hittable.formats.xml.document import Element
from hittable.formats.xml.values import fixed_rows, numbers
from hittable.geometry import transform
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.transform import IDENTITY, Matrix


def split_at_last_transforms(steps: Sequence[Element]) -> tuple[Sequence[Element], Matrix]:
    """Return the steps up to the last <clip> or <move>, and the transform that those after it make."""
    count = max((k + 1 for k, step in enumerate(steps) if step.tag in WRAPPERS), default=0)
    return steps[:count], combined_transform(steps[count:])


def after_steps(hittable: Hittable, steps: Iterable[Element]) -> Hittable:
    """Transform, clip and move a hittable, in the order written."""
    for is_wrapper, run in itertools.groupby(steps, lambda step: step.tag in WRAPPERS):
        if is_wrapper:
            for step in run:
                hittable = WRAPPERS[step.tag](hittable, step)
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


def _moving(hittable: Hittable, element: Element) -> Hittable:
    """Read a <move>, which holds the transforms to time 1, or else a <pose> of transforms for each time."""
    element.check_attributes(())
    poses = element.children if any(child.tag == "pose" for child in element.children) else [element]
    for pose in poses:
        if pose is not element and pose.tag != "pose":
            raise pose.error(f"<{pose.tag}> must be inside a <pose>, since this <move> has those")
        pose.check_attributes(())
        for step in pose.children:
            if step.tag not in TRANSFORMS:
                raise step.error(f"<{step.tag}> cannot go inside <{pose.tag}>, which takes {', '.join(TRANSFORMS)}")
    matrices = [combined_transform(pose.children) for pose in poses]
    return element.call(hittable.moving, matrices[0] if poses[0] is element else matrices)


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
WRAPPERS: dict[str, Callable[[Hittable, Element], Hittable]] = {"clip": _clipped, "move": _moving}
STEPS = (*TRANSFORMS, *WRAPPERS)
