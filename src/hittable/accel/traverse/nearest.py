"""The search for the nearest point of a surface: through BVHs, instances, and leaves of triangles or shapes.

Each kernel takes `is_stretched`, which is whether anything in the scene is scaled unevenly or sheared.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

from hittable.accel.intersect.motion import inverse_of, product_of
from hittable.accel.intersect.nearest_triangles import has_area, nearest_to_zero
from hittable.accel.intersect.shapes import read_leaf, read_shape
from hittable.accel.intersect.stretched import EVEN, STRETCH, nearest_stretched
from hittable.accel.intersect.triangles import face_number, pack_at
from hittable.accel.layouts import INSTANCE, LEAF_SIZE, BvhRow, PartRow
from hittable.accel.rays import times, transposed_times
from hittable.accel.traverse.shape_bvh import visit_leaf
from hittable.accel.traverse.single_ray import traverse_with, vectors_at
from hittable.accel.traverse.triangle_bvh import prefetching
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.blocks import on_gpu
from hittable.compiler.intrinsics.lanes import bits, f32, lane, least, lowest_bit, spread, where
from hittable.compiler.intrinsics.memory import MATRIX, VECTOR, Pointer, Row, layout, pointer_to
from hittable.compiler.objects.forms import Form
from hittable.compiler.objects.methods import TRIPLE, invoke
from hittable.compiler.targets.parameters import Matrix
from hittable.kernel import Vec3, dot
from hittable.runtime.faults import fault_number

_FRAME = layout(point=VECTOR, scale_squared="f4", to_local=MATRIX, to_world=MATRIX, is_even="i4")
"""A frame has the point in the structure that is being searched. Without stretching, only its scale is kept."""

SEARCH = layout(
    frame=_FRAME,
    base="i4",  # with the next two, as in a QUERY
    first="i4",
    count="i4",
    square="f4",  # with the next four, the nearest so far: its squared distance in the world
    placement="i4",
    primitive="i4",
    found=VECTOR,  # on a shape, in its own frame
    offset=VECTOR,  # to there, from the point as it was rounded in that frame
    stretches=pointer_to(STRETCH),
    faults=pointer_to(I32),
)
_Search: TypeAlias = Annotated[Row, SEARCH]

_IDENTITY = Vec3(1.0, 0.0, 0.0), Vec3(0.0, 1.0, 0.0), Vec3(0.0, 0.0, 1.0)


def start_in_world(search: _Search, point: Vec3) -> None:
    frame = search.frame
    frame.point, frame.scale_squared, frame.to_local, frame.to_world = point, 1.0, _IDENTITY, _IDENTITY
    frame.is_even, search.base, search.square = 1, 0, 3e38


def _traverse(
    nodes: Pointer, search: _Search, is_stretched: bool, visit: Callable[[int], Any], *prefetch: Callable[[int], None]
) -> None:
    frame = search.frame
    point, scale_squared = frame.point, frame.scale_squared

    def test(node: Pointer, limit: float) -> tuple[Any, Any]:
        low, high = vectors_at(node, 0, 16) - point, vectors_at(node, 8, 16) - point
        gaps = Vec3(*[max(a, -b, 0.0) for a, b in zip(low, high, strict=True)])
        square = dot(gaps, gaps) * scale_squared
        if is_stretched and not frame.is_even:
            square = _stretched_bound(frame, low, high, gaps)
        return square < limit, square

    traverse_with(nodes, test, lambda: search.square, visit, *prefetch)


def _stretched_bound(frame: Row, low: Vec3, high: Vec3, gaps: Vec3) -> Any:
    """Bound the squared distances of sheared boxes, by their faces' planes and by a plane that faces the point."""
    x, y, z = [gap * gap * (1.0 / dot(row, row)) for gap, row in zip(gaps, frame.to_local, strict=True)]
    toward = times(frame.to_world, 0.5 * (low + high))
    gradient = transposed_times(frame.to_world, toward * (1.0 / math.sqrt(dot(toward, toward))))
    height = sum([min(slope * a, slope * b) for slope, a, b in zip(gradient, low, high, strict=True)])
    return max(x, y, z, where(height > 0.0, height * height, 0.0))


def among_triangles(bvh: BvhRow, search: _Search, is_stretched: bool) -> None:
    nodes, packs, frame = bvh.nodes, bvh.packs, search.frame
    point = frame.point

    def squares(a: Vec3, b: Vec3, c: Vec3) -> Any:
        sides = a - point, b - a, c - a
        if is_stretched and not frame.is_even:
            sides = tuple([times(frame.to_world, side) for side in sides])  # type: ignore[assignment]
        return where(has_area(b - a, c - a), nearest_to_zero(*sides)[1] * frame.scale_squared, math.inf)

    def keep(square: float, pack: Pointer, k: int) -> None:
        search.square, search.placement, search.primitive = square, search.base, face_number(pack, k)

    def visit(leaf: int) -> bool:
        pack, k = pack_at(packs, leaf), 0
        if on_gpu():
            while k < LEAF_SIZE and not math.isnan(pack[k]):
                square = squares(*[Vec3(pack[k + at], pack[k + at + 8], pack[k + at + 16]) for at in (0, 24, 48)])
                if square < search.square:
                    keep(square, pack, k)
                k += 1
        else:
            found = squares(*[vectors_at(pack, first) for first in (0, 24, 48)])
            if bits(found < search.square):
                square, k = _least_of(found)
                keep(square, pack, k)
        return False

    _traverse(nodes, search, is_stretched, visit, prefetching(nodes, packs))


def _least_of(squares: Any) -> tuple[float, int]:
    """Return the least of some SIMD lanes, of which one is a finite number, and its lane."""
    square = least(where(squares < math.inf, squares, math.inf))
    return square, lowest_bit(bits(squares == square))


def among_parts(bvh: BvhRow, search: _Search, is_stretched: bool) -> None:
    def visit(leaf: int) -> bool:
        visit_leaf(bvh, leaf, search, "nearest")
        return False

    for k in range(bvh.extra_count):
        visit(bvh.extra_leaves[k])
    if not bvh.nodes.is_null():
        _traverse(bvh.nodes, search, is_stretched, visit)


def in_instance(part: PartRow, search: _Search, is_stretched: bool) -> None:
    instance, frame = part.rows.cast(INSTANCE)[search.first], search.frame
    outside = frame.point, frame.scale_squared, search.base
    matrices = frame.to_local, frame.to_world, frame.is_even
    frame.point = times(instance.to_local, frame.point - instance.position)
    if is_stretched:
        frame.to_local = to_local = product_of(instance.to_local, frame.to_local)
        frame.to_world, frame.is_even = inverse_of(to_local), _is_even(to_local)
        frame.scale_squared = 1.0 / dot(to_local[0], to_local[0]) if frame.is_even else 1.0
    else:
        frame.scale_squared /= dot(instance.to_local[0], instance.to_local[0])
    search.base, search.first, search.count = search.base + instance.placement, instance.row, 1
    instance.target[0].nearest.call(instance.target, search)
    frame.point, frame.scale_squared, search.base = outside
    if is_stretched:
        frame.to_local, frame.to_world, frame.is_even = matrices


def _is_even(matrix: Matrix) -> bool:
    a, b, c = matrix
    departures = dot(a, b), dot(b, c), dot(c, a), dot(b, b) - dot(a, a), dot(c, c) - dot(a, a)
    return max([abs(x) for x in departures]) <= EVEN * dot(a, a)


def among_shapes(part: PartRow, search: _Search, form: Form, is_stretched: bool) -> None:
    point, placement, row = search.frame.point, search.base + part.placement, search.first
    stretch, end = search.stretches[placement], search.first + search.count

    def measured(shape: Any) -> tuple[Vec3, Any]:
        found = invoke(shape, "nearest_point", TRIPLE, point)
        return found, dot(found - point, found - point) * f32(stretch.scale * stretch.scale)

    def keep(found: Vec3, square: float, row: int) -> None:
        if square < search.square:
            search.square, search.placement, search.primitive, search.found = square, placement, row, found
            search.offset = found - point
        elif math.isnan(square):
            search.faults[fault_number(form)] = 1

    if is_stretched and stretch.reach[0] > 0.0:
        while row < end:
            keep(*nearest_stretched(_method_of(form, part.rows, row), stretch, point, search.square), row)
            row += 1
    elif on_gpu():
        while row < end:
            keep(*measured(read_shape(form, part.rows, row)), row)
            row += 1
    else:
        found, squares = measured(read_leaf(form, part.rows, row, search.count))
        squares = spread(squares, LEAF_SIZE)
        if bits(math.isnan(squares)):
            keep(point, math.nan, row)
        if bits(squares < search.square):
            square, k = _least_of(squares)
            keep(lane(found, k), square, row + k)


def _method_of(form: Form, rows: Pointer, row: int) -> Callable[[Vec3], Vec3]:
    return lambda point: invoke(read_shape(form, rows, row), "nearest_point", TRIPLE, point)
