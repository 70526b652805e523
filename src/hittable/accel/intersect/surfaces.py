"""The surface interaction at a ray's closest hit: its point, error bound, normals and UVs."""

import math
from typing import Annotated, Any, NamedTuple

from hittable.accel.intersect.derivatives import derivatives_at
from hittable.accel.intersect.motion import deformed, placement_at, time_of
from hittable.accel.intersect.shapes import shape_row
from hittable.accel.intersect.triangles import accurate_cross
from hittable.accel.layouts import (
    CAP,
    ENTRY_PER_ROW,
    HAS_UVS,
    INVERTED,
    MESH,
    MOVED,
    OVERRIDES,
    PLACEMENT,
    SHAPE_EXTRAS,
)
from hittable.accel.rays import times, transposed_times
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.lanes import bits_as_int
from hittable.compiler.intrinsics.memory import Row
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.objects.methods import NUMBER, TRIPLE, all_finite, has, invoke
from hittable.compiler.targets.parameters import Array, Matrix
from hittable.kernel import Ray, Vec3, cross, dot, length, unit
from hittable.kernel.hit import NO_DERIVATIVES
from hittable.runtime.faults import fault_number
from hittable.runtime.queues import Item

ROUNDING = 2.0**-24
MOST_SEPARATE = 2
"""Up to this many placements of a kind get a stage each, which reads the placement once for all SIMD lanes."""

_ZERO, _WHITE = Vec3(0.0, 0.0, 0.0), Vec3(1.0, 1.0, 1.0)
_REFINED = TRIPLE, NUMBER, TRIPLE, (NUMBER, NUMBER), TRIPLE
_REFINE_FROM = 2.0**-18
"""A hit that is far from its ray's origin is refined by intersecting again from this share of the way back."""


class Surface(NamedTuple):
    """A surface interaction, with the fields of `SURFACE`. Those that a kernel does not use are never computed."""

    point: Vec3
    error: float
    normal: Vec3
    shading: Vec3
    lift: Vec3
    uv: tuple[float, float]
    uv2: tuple[float, float]
    tangent: Vec3
    handedness: float
    local_point: Vec3
    color: Vec3
    alpha: float
    material: int
    primitive: int
    owner: int

    @property
    def derivatives(self) -> tuple[float, ...]:
        """They are computed for closest hits alone."""
        return NO_DERIVATIVES


ALL_COLUMNS = frozenset(Surface._fields)


def largest(v: Vec3) -> float:
    return max(abs(v.x), abs(v.y), abs(v.z))


def direction_of(v: Vec3) -> Vec3:
    """Normalise a vector whose square might underflow or overflow."""
    return unit(v * (1.0 / largest(v)))


def facing(direction: Vec3, normal: Vec3, shading: Vec3) -> tuple[bool, Vec3, Vec3]:
    """Return whether the ray comes from outside, and the two outward normals turned to face it."""
    front_face = dot(direction, normal) < 0.0
    if not front_face:
        normal, shading = -normal, -shading
    return front_face, normal, shading if dot(direction, shading) < 0.0 else normal


def _error(point: Vec3, normal: Vec3, magnitude: Vec3, drift: float) -> float:
    """Bound a point's rounding error along the normal. Each coordinate is rounded in proportion to its size."""
    return ROUNDING * (3.0 * dot(abs(normal), magnitude + abs(point)) + 2.0 * largest(point) + 8.0 * drift)


def read_row(form: Form, placement: Row, row: int) -> tuple[Any, Vec3, int]:
    """Return a shape, the magnitude of its coordinates, and its number."""
    size = word_count(form)
    words = shape_row(form, placement.rows, row).words(size + SHAPE_EXTRAS)
    return unpack(form, words[:size]), Vec3(*words[size : size + 3]), bits_as_int(words[size + 3])


def on_shape(placement: Row, row: tuple[Any, Vec3, int], point: Vec3, drift: float, needs: frozenset[str]) -> Surface:
    """Return the surface at a point, in the shape's frame. `drift` is the length of the ray that found the point."""
    shape = row[0]
    normal = invoke(shape, "normal_at", TRIPLE, point)
    uv, tangent = (0.0, 0.0), _ZERO
    if ("uv" in needs or "uv2" in needs) and has(shape, "uv_at"):
        uv = invoke(shape, "uv_at", (NUMBER, NUMBER), point)
    if "tangent" in needs and has(shape, "tangent_at"):
        tangent = invoke(shape, "tangent_at", TRIPLE, point)
    surface = _shape_surface(placement, row, point, drift, normal, uv, tangent)
    if "shading" in needs and has(shape, "shading_normal_at"):
        shading = invoke(shape, "shading_normal_at", TRIPLE, point)
        surface = surface._replace(shading=shading if dot(shading, normal) > 0.0 else normal)
    if "color" in needs and has(shape, "vertex_color_at"):
        surface = surface._replace(color=invoke(shape, "vertex_color_at", TRIPLE, point))
    return surface


def _shape_surface(
    placement: Row, row: tuple[Any, Vec3, int], point: Vec3, drift: float, normal: Vec3, uv: Any, tangent: Vec3
) -> Surface:
    shape, magnitude, number = row
    entry = placement.entries[number if placement.flags & ENTRY_PER_ROW else 0]
    error = _error(point, normal, magnitude, drift) * shape.intersection_error_scale
    if shape._defines_hit:
        error = invoke(shape, "_clearance", NUMBER, point, normal, error)
    identity = entry.material, number - entry.first, entry.owner
    return Surface(point, error, normal, normal, _ZERO, uv, uv, tangent, 1.0, point, _WHITE, 1.0, *identity)


def read_face(placement: Row, number: int) -> tuple[Row, Row, tuple[Vec3, Vec3, Vec3]]:
    mesh = placement.rows.cast(MESH)[0]
    face = mesh.faces[number]
    return mesh, face, deformed(placement, mesh.vertices, mesh.vertex_changes, (face.a, face.b, face.c))


def on_triangle(placement: Row, number: int, near: Vec3, needs: frozenset[str]) -> Surface:
    """Return the surface, in the mesh's frame, at the point of the face's plane that is closest to `near`."""
    mesh, face, (a, b, c) = read_face(placement, number)
    edge_b, edge_c = b - a, c - a
    across = accurate_cross(edge_b, edge_c)
    normal = direction_of(across)
    point = near - dot(near - a, normal) * normal
    inverse_area = 1.0 / dot(across, normal)
    bary_b = min(max(dot(cross(point - a, edge_c), normal) * inverse_area, 0.0), 1.0)
    bary_c = min(max(dot(cross(edge_b, point - a), normal) * inverse_area, 0.0), 1.0 - bary_b)
    barys, corners = (1.0 - bary_b - bary_c, bary_b, bary_c), (face.a, face.b, face.c)
    entry = placement.entries[face.entry]

    def blend(values: Any) -> Any:
        return tuple(dot(barys, numbers) for numbers in zip(*values, strict=True))

    shading, lift = normal, _ZERO
    if "shading" in needs and not mesh.normals.is_null():
        normals = deformed(placement, mesh.normals, mesh.normal_changes, corners)
        leaning = Vec3(*blend(normals))
        if dot(leaning, leaning) > 1e-12:
            shading = unit(leaning if dot(leaning, normal) >= 0.0 else -leaning)
            lift = Vec3(*blend([dot(corner - point, n) * n for corner, n in zip((a, b, c), normals, strict=True)]))
    uvs, tangent, handedness = (bary_b, bary_c, bary_b, bary_c), edge_b, 1.0
    if ("uv" in needs or "uv2" in needs or "tangent" in needs) and not mesh.uvs.is_null():
        at_a, at_b, at_c = [mesh.uvs[corner] for corner in corners]
        if entry.flags & HAS_UVS:
            uvs = blend((at_a, at_b, at_c))
            u_b, v_b, u_c, v_c = at_b[0] - at_a[0], at_b[1] - at_a[1], at_c[0] - at_a[0], at_c[1] - at_a[1]
            if u_b * v_c != u_c * v_b:
                handedness = math.copysign(1.0, u_b * v_c - u_c * v_b)
                tangent = (v_c * edge_b - v_b * edge_c) * handedness
    if "tangent" in needs and not mesh.tangents.is_null():
        x, y, z, side = blend([mesh.tangents[corner] for corner in corners])
        if (x, y, z) != _ZERO:
            tangent, handedness = Vec3(x, y, z), math.copysign(1.0, side)
    color, alpha = _WHITE, 1.0
    if "color" in needs and not mesh.colors.is_null():
        color = Vec3(*blend([mesh.colors[corner] for corner in corners]))
    if "alpha" in needs and not mesh.alphas.is_null():
        first, second, third = [mesh.alphas[corner] for corner in corners]
        alpha = first + bary_b * (second - first) + bary_c * (third - first)  # exact where they are equal
    magnitude = Vec3(*[max(abs(p), abs(q), abs(r)) for p, q, r in zip(a, b, c, strict=True)])
    error = _error(point, normal, 2.0 * magnitude, 0.0)
    identity = entry.material, number - entry.first, entry.owner
    shaded = shading, lift, uvs[:2], uvs[2:], tangent, handedness
    return Surface(point, error, normal, *shaded, point, color, alpha, *identity)


def to_local(placement: Row, origin: Vec3, direction: Vec3) -> tuple[Vec3, Vec3]:
    if placement.flags & MOVED:
        return times(placement.to_local, origin - placement.position), times(placement.to_local, direction)
    return origin, direction


def determinant(matrix: Matrix) -> float:
    return dot(matrix[0], cross(matrix[1], matrix[2]))


def on_cap(placement: Row, member: Surface, near: Vec3) -> Surface:
    """Return the point of a clipping plane that is closest to `near`, with the identity and colour of `member`."""
    normal, height = Vec3(*placement.cap[:3]), placement.cap[3]
    point, flat = near - (dot(near, normal) - height) * normal, (0.0, 0.0)
    error = _error(point, normal, abs(point), largest(point))
    identity = member.material, member.primitive, member.owner
    return Surface(
        point, error, normal, normal, _ZERO, flat, flat, _ZERO, 1.0, point, member.color, member.alpha, *identity
    )


def to_world(placement: Row, surface: Surface) -> Surface:
    point, error, normal, shading, lift, uv, uv2, tangent, handedness, local, color, alpha, material, _, owner = surface
    if placement.flags & MOVED:
        forward, gradient = placement.to_world, transposed_times(placement.to_local, normal)
        steepness, offset = 1.0 / length(gradient), times(forward, point)
        normal, shading = gradient * steepness, unit(transposed_times(placement.to_local, shading))
        error = (error + 6.0 * ROUNDING * largest(point)) * steepness
        point = placement.position + offset
        error += _error(point, normal, _ZERO, largest(offset))
        lift, tangent = times(forward, lift), times(forward, tangent)
        handedness *= math.copysign(1.0, determinant(forward))
    if placement.flags & OVERRIDES or (material < 0) & (placement.material >= 0):
        material = placement.material
    identity = material, surface.primitive, owner if placement.owner < 0 else placement.owner
    local += placement.local_origin
    return Surface(point, error, normal, shading, lift, uv, uv2, tangent, handedness, local, color, alpha, *identity)


def at_hit(form: Form | None, placement: Row, number: int, ray: Ray, t: float, needs: frozenset[str]) -> Surface:
    """Return the surface at a hit, in world space. `form` is None for a mesh.

    With "exact" in `needs`, the error does not grow with t. "csg" allows for caps and subtracted operands.
    """
    origin, direction = to_local(placement, ray.origin, ray.direction)
    point = origin + t * direction
    if form is None:
        surface = on_triangle(placement, number, point, needs)
    elif form.cls._defines_hit:  # type: ignore[attr-defined]
        row, scale = read_row(form, placement, number), length(direction)
        unit_ray, magnitude = Ray(origin, direction * (1.0 / scale)), largest(row[1]) + largest(point)
        found = invoke(row[0], "_refined", _REFINED, unit_ray, t * scale, point, magnitude)
        surface = _shape_surface(placement, row, *found)
    else:
        surface = _on_shape_refined(form, placement, number, point, direction, t, needs)
    if "csg" in needs:
        if placement.flags & CAP:
            surface = on_cap(placement, surface, point)
        side = -1.0 if placement.flags & INVERTED else 1.0
        normal, shading, handedness = side * surface.normal, side * surface.shading, side * surface.handedness
        surface = surface._replace(normal=normal, shading=shading, handedness=handedness)
    if "csg" in needs or time_of(placement) is not None:
        surface = surface._replace(error=surface.error + placement.slack)
    return to_world(placement, surface)


def _on_shape_refined(
    form: Form, placement: Row, number: int, point: Vec3, direction: Vec3, t: float, needs: frozenset[str]
) -> Surface:
    row, scale = read_row(form, placement, number), length(direction)
    drift = t * scale
    if drift > (0.0 if "exact" in needs else 8.0) * (largest(row[1]) + largest(point)):
        unit_direction, back = direction * (1.0 / scale), _REFINE_FROM * drift
        start = point - back * unit_direction
        again = invoke(row[0], "intersect", NUMBER, Ray(start, unit_direction), 0.0, 2.0 * back)
        if 0.0 < again < 2.0 * back:
            point, drift = start + again * unit_direction, back
    return on_shape(placement, row, point, drift, needs)


def fill_surface(
    item: Item,
    placements: Annotated[Array, PLACEMENT],
    faults: Annotated[Array, I32],
    form: Form | None,
    needs: frozenset[str],
    is_one: bool,
    first: int,
    kind: int,
) -> None:
    """Fill the SURFACE columns in `needs`, for a hit on a kind's placements from `first` on; with `is_one`, on that.

    With "time" in `needs`, the geometry may move.
    """
    ray, columns = item.ray, item.surface
    if ray.placement != first if is_one else ray.placement < first:
        return
    placement = placements[first if is_one else ray.placement]
    if not is_one and placement.kind != kind:
        return
    placement = placement_at(placement, ray.time if "time" in needs else None)
    surface = at_hit(form, placement, ray.primitive, Ray(ray.origin, ray.direction), ray.t, needs)
    for name in Surface._fields:
        if name in needs:
            setattr(columns, name, getattr(surface, name))
    if "derivatives" in needs:
        columns.derivatives = derivatives_at(form, placement, ray.primitive, surface.point, surface.normal)
    if form is not None and not all_finite(surface.normal):
        faults[fault_number(form)] = 1
