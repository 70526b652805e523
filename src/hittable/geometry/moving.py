"""A hittable that moves while the shutter is open."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.cached_property import cached_property
from hittable.fields.convert import argument, numbers, read_only
from hittable.fields.immutable import Immutable
from hittable.fields.kinds import Kind
from hittable.fields.wording import brief, call
from hittable.geometry import transform
from hittable.geometry.composite import Composite
from hittable.geometry.hittable import Hittable
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.motion import Floats, Motion
from hittable.geometry.support import BOX_DIRECTIONS
from hittable.kernel import Hit, Ray

_EXPECTED = "an offset, a 4 x 4 matrix, or a list of two or more matrices"


class Moving(Composite, Immutable):
    """A hittable under a transform that changes with time. Its own methods see it as it is at time 0.

    poses: the matrices at even times from 0 to 1. The first is the identity.
    """

    child: Hittable
    poses: Floats

    def __init__(self, child: Hittable, to: Any) -> None:
        poses = _checked_poses(to, getattr(child, "_rows", None))
        if not transform.is_identity(poses[0]):
            child, poses = child.transformed(poses[0]), poses @ transform.inverse(poses[0])
            poses[0] = transform.IDENTITY
        self.__dict__.update(child=child, poses=read_only(poses, np.float64))

    @cached_property
    def _motion(self) -> Motion:
        linear, center = self.poses[:, :3, :3], np.zeros(3)
        if abs(linear @ linear.swapaxes(1, 2) - np.identity(3)).max() > 1e-12:  # only a stretch needs a centre
            supports = np.array(self.child._finite_support(BOX_DIRECTIONS))
            center = 0.5 * (supports[3:] - supports[:3]) if np.isfinite(supports).all() else center
        return Motion.through(self.poses, center)

    def _hit(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:
        return self.child._hit(ray, t_min, t_max)

    def _children(self) -> Sequence[Hittable]:
        return (self.child,)

    def _placed_child(self) -> tuple[Hittable, transform.Matrix]:
        return self.child, transform.IDENTITY

    def _describe(self) -> str:
        count = len(self.poses)
        return call("Moving", transform.describe(self.poses[1]) if count == 2 else [("poses", count)])


def has_motion(root: Hittable) -> bool:
    """Whether anything in a hittable moves or deforms."""
    nodes = root._with_descendants()
    return any(
        isinstance(node, Moving) or (isinstance(node, Mesh) and node._later_vertices is not None) for node in nodes
    )


def _checked_poses(to: Any, rows: int | None) -> Floats:
    try:
        given = numbers(to, _EXPECTED)
    except InvalidValueError as error:
        raise InvalidValueError(f"moving: to {error}") from None
    if given.ndim == 1:
        given = transform.translation(argument("moving", "to", Kind.VECTOR, to))
    if _are_offsets(given, rows):
        hint = "an array moves as a whole, so group shapes that move by themselves"
        hint = hint if len(given) == rows else "for a path, give a 4 x 4 matrix for each place on it"
        raise InvalidValueError(f"moving: to must be {_EXPECTED}, not {len(given)} offsets; {hint}")
    if given.shape[-2:] not in ((4, 4), (3, 4), (3, 3)) or given.ndim > 3 or (given.ndim == 3 and len(given) < 2):
        raise InvalidValueError(f"moving: to must be {_EXPECTED}, not {brief(given)}")
    matrices = [transform.IDENTITY, given] if given.ndim == 2 else given
    poses = np.array([transform.checked("moving", matrix) for matrix in matrices])
    if len(set(np.linalg.det(poses) > 0)) > 1:
        raise InvalidValueError("moving: one pose mirrors another, so the hittable would be flattened on its way")
    return poses


def _are_offsets(given: Floats, rows: int | None) -> bool:
    """Whether it has an offset in each row. Three do if they start at zero, or are for three shapes and no rotation."""
    if given.shape != (3, 3):
        return given.shape[1:] == (3,)
    return not given[0].any() or (rows == 3 and not np.allclose(given @ given.T, np.identity(3), atol=1e-3))
