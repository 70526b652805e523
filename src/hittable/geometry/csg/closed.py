"""Which hittables enclose a volume."""

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.plugin import provides
from hittable.geometry.hittable import Hittable
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.shape import Shape


def require_solid(owner: str, hittable: Hittable) -> None:
    """Raises unless every shape and mesh in the hittable is a solid, naming the first that is not."""
    for node in hittable._with_descendants():
        if reason := _why_not_solid(node):
            raise InvalidValueError(f"{owner}: operands must be solids, but {node._describe()} {reason}")


def _why_not_solid(node: Hittable) -> str | None:
    if isinstance(node, Mesh) and not node._is_closed:
        return "is not closed: it has a hole, or neighbouring faces that are wound opposite ways"
    if not isinstance(node, Shape) or node._rows == 0:
        return None
    solid = node._solid_rows()
    if solid is True or np.all(solid):
        return None
    if not provides(type(node), "contains"):
        return "has no inside: its class does not define contains(self, point)"
    return node._when_not_solid + (f" (row {np.argmin(solid)})" if np.ndim(solid) else "")
