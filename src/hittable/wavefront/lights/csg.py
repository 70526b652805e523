"""Area lights in CSG solids and clipped hittables.

An operand is sampled as if it were whole, and a cap on a rectangle around it. A short ray through the sample then tells
whether that point is on the result's surface. If not it brings no light, so the pdf stays that of the whole.
"""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.intersect import surfaces
from hittable.accel.intersect.surfaces import ALL_COLUMNS, Surface
from hittable.accel.layouts import BVH, LAST, MISS, QUERY, RAY
from hittable.accel.rays import Search
from hittable.accel.traverse.shape_bvh import set_ray, trace_query
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.lanes import active_bits, lowest_bit, width
from hittable.compiler.intrinsics.memory import VECTOR, Pointer, Spilled, layout, local, spill
from hittable.compiler.objects.forms import Form
from hittable.compiler.targets.kernels import Kernel
from hittable.compiler.targets.parameters import Array, HostOnly, Struct
from hittable.kernel import Ray, Vec3, cross, length

RECTANGLE = layout(center=VECTOR, side=VECTOR, other_side=VECTOR)

_COLUMNS = ALL_COLUMNS | {"csg"}
_REACH = 32.0
"""The ray starts this many error bounds from the sample, which is beyond what CSG takes to be coincident."""

_MOST_COINCIDENT = 8
_ZERO = Vec3(0.0, 0.0, 0.0)
_BLANK = Surface(_ZERO, 0.0, _ZERO, _ZERO, _ZERO, (0.0, 0.0), (0.0, 0.0), _ZERO, 1.0, _ZERO, _ZERO, 1.0, 0, 0, 0)


class CsgLights(Struct):
    """What sampling such lights needs: the scene's `root`, the kernels that tracing calls, and any caps' rectangles."""

    root: Annotated[Array, BVH]
    faults: Annotated[Array, I32]
    callees: HostOnly[Sequence[Kernel]]
    are_caps: bool
    rectangles: Annotated[Array, RECTANGLE]


def cap_rectangles(planes: NDArray[np.float64], boxes: NDArray[np.float64]) -> NDArray[Any]:
    """Return a RECTANGLE around where each plane cuts its box. It is empty if the box is missed, or is unbounded."""
    boxes = np.where(np.isfinite(boxes).all(axis=1, keepdims=True), boxes, 0.0)
    normal, center, half = planes[:, :3], (boxes[:, :3] + boxes[:, 3:]) / 2, (boxes[:, 3:] - boxes[:, :3]) / 2
    height = np.sum(center * normal, axis=1) - planes[:, 3]
    is_cut = np.abs(height) <= np.sum(np.abs(normal) * half, axis=1) * (1 + 1e-6)
    radius = np.sqrt(np.maximum(np.sum(half**2, axis=1) - height**2, 0.0)) * is_cut
    tangent = np.cross(normal, np.identity(3)[np.argmin(np.abs(normal), axis=1)])
    tangent /= np.linalg.norm(tangent, axis=1, keepdims=True)
    rectangles = np.zeros(len(planes), RECTANGLE)
    rectangles["center"] = center - height[:, None] * normal
    for name, axis in (("side", tangent), ("other_side", np.cross(normal, tangent))):
        rectangles[name] = 2 * axis * np.minimum(np.sum(np.abs(axis) * half, axis=1), radius)[:, None]
    return rectangles


def cap_area(csg: CsgLights, number: int) -> float:
    return length(cross(csg.rectangles[number].side, csg.rectangles[number].other_side))


def sample_cap(csg: CsgLights, placement: Any, number: int, u: Vec3) -> tuple[Surface, float]:
    """Return a uniform point of a cap's rectangle, and the rectangle's area, in the placement's frame."""
    rectangle = csg.rectangles[number]
    point = rectangle.center + (u.x - 0.5) * rectangle.side + (u.y - 0.5) * rectangle.other_side
    return surfaces.on_cap(placement, _BLANK, point), cap_area(csg, number)


def row_of_cap(shape: Form | None, placement: Any, primitive: int) -> Any:
    """Return the row by which a cap is known as a light. A mesh's is its first face, whichever face a hit names."""
    return (
        primitive if shape is not None else placement.entries[surfaces.read_face(placement, primitive)[1].entry].first
    )


def on_result(
    csg: CsgLights, shape: Form | None, placement: Any, number: int, row: int, near: Surface, time: float
) -> tuple[Surface, bool]:
    """Return the surface that a ray finds at a world-space sample of one placement and row, and whether it does."""
    reach, any_row = _REACH * near.error, csg.are_caps and shape is None
    ray = Ray(near.point + reach * near.normal, -near.normal)
    distances, primitives = local(F32, width()), local(I32, width())
    arguments = spill((ray.origin, ray.direction, 2.0 * reach, number, MISS if any_row else row, time))
    _trace_lanes(csg, active_bits(reach > 0.0), arguments, distances, primitives)
    primitive = primitives.vector(0, width())
    if not reach > 0.0 or primitive == MISS or (any_row and row_of_cap(shape, placement, primitive) != row):
        return near, False
    return surfaces.at_hit(shape, placement, primitive, ray, distances.vector(0, width()), _COLUMNS), True


def _trace_lanes(csg: CsgLights, lanes: int, arguments: Spilled, distances: Pointer, primitives: Pointer) -> None:
    """Find each lane's first hit on its placement and row, or on any row for MISS. Other surfaces may coincide."""
    query, ray = local(QUERY)[0], local(RAY)[0]
    query.faults, query.base = csg.faults, 0
    while lanes:
        k = lowest_bit(lanes)
        lanes &= lanes - 1
        origin, direction, limit, placement, row, ray.time = arguments[k]
        set_ray(query, origin, direction)
        ray.t_min, ray.after_placement, ray.after_primitive, primitives[k] = 0.0, LAST, 0, MISS
        for _ in range(_MOST_COINCIDENT):
            ray.t, ray.placement, ray.primitive = limit, MISS, 0
            trace_query(csg.root, query, ray, Search.NEXT)
            if ray.placement == placement and row in (MISS, ray.primitive):
                distances[k], primitives[k] = ray.t, ray.primitive
            if ray.placement == MISS or primitives[k] != MISS:
                break
            ray.t_min, ray.after_placement, ray.after_primitive = ray.t, ray.placement, ray.primitive
