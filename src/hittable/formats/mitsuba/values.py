"""The numbers in Mitsuba's attributes, and the transforms that they make."""

import re

import numpy as np
from numpy.typing import NDArray

from hittable.formats.xml.document import Element
from hittable.formats.xml.values import numbers
from hittable.geometry import transform
from hittable.geometry.transform import IDENTITY, Matrix
from hittable.kernel import Vec3
from hittable.kernel.basis import basis

_LARGEST = float(np.finfo(np.float32).max)  # Mitsuba's own, which also keeps our arithmetic from overflowing


def floats(element: Element, attribute: str, counts: tuple[int, ...] = (), text: str | None = None) -> list[float]:
    """Parse the numbers in an attribute, or in `text`, a part of it, between any commas and spaces."""
    if attribute not in element.attributes:
        raise element.invalid(f"<{element.tag}> needs the attribute {attribute!r}")
    text = element.attributes[attribute] if text is None else text
    found = numbers(element, attribute, counts, re.sub(r",[\s,]+", ", ", text).strip(", "))
    if not all(abs(number) <= _LARGEST for number in found):
        raise element.invalid(f"{attribute} of <{element.tag}> must be finite, not {text[:60]!r}")
    return [float(number) for number in found]


def triple(element: Element, default: float, others: tuple[str, ...] = ()) -> NDArray[np.float64]:
    """Read a vector from `value`, which has one number or three, or from `x`, `y` and `z`."""
    if "value" in element.attributes:
        element.check_attributes(["value", *others])
        return np.resize(floats(element, "value", (1, 3)), 3)
    element.check_attributes(["x", "y", "z", "value", *others])
    return np.array([floats(element, axis, (1,))[0] if axis in element.attributes else default for axis in "xyz"])


def matrix_of(element: Element) -> Matrix:
    """Compose a <transform>. It may be singular, which is harmless for a flat shape or texture coordinates."""
    matrix = IDENTITY
    for step in element.children:
        matrix = _step(step) @ matrix
        if abs(matrix).max() > _LARGEST:
            raise step.invalid("the transform must be finite")
    return matrix


def affine(linear: NDArray[np.float64], offset: NDArray[np.float64] | float = 0.0) -> Matrix:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, offset
    return matrix


def is_mirror(matrix: Matrix) -> bool:
    return bool(np.linalg.det(matrix[:3, :3]) < 0)


def uniform_scale(axes: NDArray[np.float64], tolerance: float = 2e-5) -> float | None:
    """Return the columns' scale if it is uniform, by default to the six digits that exporters write; else None."""
    stretches = np.linalg.svd(axes, compute_uv=False)
    return float(stretches.mean()) if stretches[0] - stretches[-1] <= tolerance * stretches[0] else None


def nearest_orthogonal(axes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a transform's rotation or reflection, without its scale and shear."""
    left, _, right = np.linalg.svd(axes)
    return np.asarray(left @ right)


def frame_about(axis: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the rotation that Mitsuba chooses to take +Z to a unit axis."""
    return np.column_stack([*basis(Vec3(*axis.tolist())), axis])


def _step(step: Element) -> Matrix:
    if step.tag == "translate":
        return affine(np.eye(3), triple(step, 0.0))
    if step.tag == "scale":
        return affine(np.diag(triple(step, 1.0)))
    if step.tag == "rotate":
        axis, (angle,) = triple(step, 0.0, ("angle",)), floats(step, "angle", (1,))
        return step.call(transform.rotation, axis, angle) if angle else IDENTITY
    if step.tag == "lookat":
        return _look_at(step)
    if step.tag != "matrix":
        raise step.error(f"<{step.tag}> cannot go inside <transform>")
    step.check_attributes((), ["value"])
    entries = np.array(floats(step, "value", (9, 16)))
    if len(entries) == 9:
        return affine(entries.reshape(3, 3))
    rows = entries.reshape(4, 4)
    if abs(rows[3] - IDENTITY[3]).max() > 1e-5:
        raise step.invalid("the last row of <matrix> must be 0 0 0 1; if it is a translation, transpose the matrix")
    return affine(rows[:3, :3], rows[:3, 3])


def _look_at(step: Element) -> Matrix:
    step.check_attributes(["up"], ["origin", "target"])
    origin, target = (np.array(floats(step, name, (3,))) for name in ("origin", "target"))
    up = np.array(floats(step, "up", (3,)) if "up" in step.attributes else [0.0, 0.0, 0.0])
    if not (distance := np.linalg.norm(target - origin)):
        raise step.invalid("origin and target of <lookat> must differ")
    forward = (target - origin) / distance
    left = np.cross(up if up.any() else frame_about(forward)[:, 0], forward)
    if not (size := np.linalg.norm(left)):
        raise step.invalid("up of <lookat> must not lie along the view")
    return affine(np.column_stack([left / size, np.cross(forward, left / size), forward]), origin)
