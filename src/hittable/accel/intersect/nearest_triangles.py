"""The nearest point of a triangle, with no branch, so that eight are tested at once."""

from typing import Any

from hittable.accel.intersect.surfaces import direction_of, largest
from hittable.accel.intersect.triangles import accurate_cross
from hittable.compiler.intrinsics.lanes import where
from hittable.geometry.shapes.edges import nearest_on_edge
from hittable.kernel import Vec3, cross, dot

_ZERO = Vec3(0.0, 0.0, 0.0)


def has_area(edge_b: Vec3, edge_c: Vec3) -> Any:
    """Return whether rays can hit a triangle. A pack's unused places, which are NaN, have no area either."""
    return largest(accurate_cross(edge_b, edge_c)) > 1e-37


def nearest_to_zero(a: Vec3, edge_b: Vec3, edge_c: Vec3) -> tuple[Vec3, Any]:
    """Return the point of a triangle that is nearest to zero, and its squared distance. The edges leave from `a`."""
    across = accurate_cross(edge_b, edge_c)
    normal, sides = direction_of(across), ((a, edge_b), (a + edge_b, edge_c - edge_b), (a + edge_c, -edge_c))
    first, second, third = [_with_square(nearest_on_edge(start, edge, _ZERO)) for start, edge in sides]
    on_edge = where(second[1] < first[1], second, first)
    on_edge = where(third[1] < on_edge[1], third, on_edge)
    height, area = dot(a, normal), dot(across, normal)
    # Rounding can put a point inside all edges of a needle from far past its tip. A true one is close to an edge.
    is_over = on_edge[1] - height * height <= area * (area / max(dot(edge_b, edge_b), dot(edge_c, edge_c)))
    for start, edge in sides:
        is_over &= dot(cross(start, edge), normal) >= 0.0
    return where(is_over, (height * normal, height * height), on_edge)  # type: ignore[no-any-return]


def _with_square(point: Vec3) -> tuple[Vec3, Any]:
    return point, dot(point, point)
