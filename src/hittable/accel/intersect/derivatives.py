"""How a surface's own coordinates and its UVs change across it, which bump mapping needs."""

from typing import Any

from hittable.accel.intersect.motion import deformed
from hittable.accel.intersect.shapes import shape_row
from hittable.accel.intersect.triangles import accurate_cross
from hittable.accel.layouts import CAP, HAS_UVS, MESH, MOVED, SHAPE_EXTRAS
from hittable.accel.rays import times
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.memory import Row
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.objects.methods import NUMBER, has, invoke
from hittable.kernel import Vec3, cross, dot, length
from hittable.kernel.basis import basis

_STEP = 2.0**-13
_FLAT = (0.0, 0.0, 0.0, 0.0)


def derivatives_at(form: Form | None, placement: Row, number: int, point: Vec3, normal: Vec3) -> tuple[float, ...]:
    """Return a hit's `_derivatives`, given its point and its outward normal in world space."""
    directions = basis(normal)
    if placement.flags & MOVED:
        point = times(placement.to_local, point - placement.position)
        directions = times(placement.to_local, directions[0]), times(placement.to_local, directions[1])
    rates = [
        _on_triangle(placement, number, x) if form is None else _on_shape(form, placement, number, point, x)
        for x in directions
    ]
    rates = where(placement.flags & CAP != 0, [_FLAT, _FLAT], rates)
    return (*directions[0], *rates[0], *directions[1], *rates[1])


def _on_triangle(placement: Row, number: int, direction: Vec3) -> Any:
    mesh = placement.rows.cast(MESH)[0]
    face = mesh.faces[number]
    corner, *others = deformed(placement, mesh.vertices, mesh.vertex_changes, (face.a, face.b, face.c))
    edge_b, edge_c = [other - corner for other in others]
    across = accurate_cross(edge_b, edge_c)
    across *= 1.0 / max(abs(across))
    inverse = 1.0 / dot(accurate_cross(edge_b, edge_c), across)
    b, c = dot(cross(direction, edge_c), across) * inverse, dot(cross(edge_b, direction), across) * inverse
    if mesh.uvs.is_null() or not placement.entries[face.entry].flags & HAS_UVS:
        return b, c, b, c
    corners = zip(mesh.uvs[face.a], mesh.uvs[face.b], mesh.uvs[face.c], strict=True)
    return tuple([b * (at_b - at_a) + c * (at_c - at_a) for at_a, at_b, at_c in corners])


def _on_shape(form: Form, placement: Row, number: int, point: Vec3, direction: Vec3) -> Any:
    """Take the smaller of the forward and the backward difference, since one of them may cross a seam."""
    if not has(form.cls, "uv_at"):
        return _FLAT
    size = word_count(form)
    words = shape_row(form, placement.rows, number).words(size + SHAPE_EXTRAS)
    step = _STEP * (max(*words[size : size + 3], *abs(point)) or 1.0) / length(direction)
    shape = unpack(form, words[:size])
    before, at, after = [
        invoke(shape, "uv_at", (NUMBER, NUMBER), point + k * step * direction) for k in (-1.0, 0.0, 1.0)
    ]
    forward, backward = [((b[0] - a[0]) / step, (b[1] - a[1]) / step) for a, b in ((at, after), (before, at))]
    rates = where(abs(forward[0]) + abs(forward[1]) < abs(backward[0]) + abs(backward[1]), forward, backward)
    return (*rates, *rates)
