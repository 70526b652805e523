import functools
import math
import operator

import numpy as np
import pytest
from pytest import approx
from sample_solids import CUBE_FACES, CUBE_VERTICES, Blob, all_hits, all_ts, cube

import hittable as ht
from hittable.geometry.support import BOX_DIRECTIONS
from hittable.kernel import Vec3, dot

RED, BLUE, GOLD = ht.Lambertian("red"), ht.Lambertian("blue"), ht.Metal()
LEFT, RIGHT = ht.Sphere((-0.5, 0, 0), material=RED), ht.Sphere((0.5, 0, 0), material=BLUE)
BOX = ht.Box((-1, -1, -1), (1, 1, 1))
ALONG_X = (-5, 0, 0), (1, 0, 0)
EMPTY = ((math.inf,) * 3, (-math.inf,) * 3)


def faces(hittable, origin=ALONG_X[0], direction=ALONG_X[1]):
    return [(round(hit.t, 9), hit.front_face, hit.material) for hit in all_hits(hittable, origin, direction)]


def test_each_face_keeps_its_operands_material():
    assert faces(LEFT | RIGHT) == [(3.5, True, RED), (6.5, False, BLUE)]
    assert faces(LEFT & RIGHT) == [(4.5, True, BLUE), (5.5, False, RED)]
    assert faces(LEFT - RIGHT) == [(3.5, True, RED), (4.5, False, BLUE)]
    assert faces(RIGHT - LEFT, (1, 0, 0)) == [(0.5, False, BLUE)]


def test_a_subtracted_face_is_entered_from_the_hollow():
    hit = (BOX - LEFT).hit(ht.Ray(*ALONG_X))
    assert (hit.t, hit.front_face, hit.normal, hit.shape) == (5.5, True, (-1, 0, 0), LEFT)


def test_a_csg_solids_material_fills_in_or_overrides():
    assert faces(ht.Difference(BOX, LEFT, material=GOLD)) == [(5.5, True, RED), (6, False, GOLD)]
    assert faces(ht.Difference(BOX, LEFT, material=GOLD, override=True)) == [(5.5, True, GOLD), (6, False, GOLD)]


@pytest.mark.parametrize(
    "middle",
    [
        ht.Sphere(radius=1),
        Blob(),
        cube(),
        ht.Mesh(CUBE_VERTICES, CUBE_FACES[:, ::-1]),
        ht.Mesh(np.vstack([CUBE_VERTICES * 0.75 - 0.25, CUBE_VERTICES * 0.75 + 0.25]), [*CUBE_FACES, *CUBE_FACES + 8]),
        ht.Sphere([(-0.25, 0, 0), (0.25, 0, 0)], 0.75),
        ht.Group([ht.Box((-1, -1, -1), (0, 1, 1)), ht.Box((0, -1, -1), (1, 1, 1))]),
        ht.Sphere(radius=0.5).scaled((-2, 1, 3)),
        ht.Plane((1, 0, 0), (1, 1, 0)) - ht.Plane((-1, 0, 0), (1, 0, 0)),
        ht.Sphere((1, 0, 0), 2).clipped((1, 0, 0), (1, 0, 0)),
    ],
)
def test_any_solid_is_an_operand(middle):
    hollow = ht.Sphere(radius=3) - middle
    assert faces(hollow) == [(2, True, None), (4, False, None), (6, True, None), (8, False, None)]
    assert faces(hollow, (0.1, 0, 0)) == [(0.9, True, None), (2.9, False, None)]
    assert [hollow._contains((x, 0, 0)) for x in (-4, -2, 0.1, 2)] == [False, True, False, True]


def test_crossings_agree_with_set_algebra_on_points():
    ring, bar = ht.Torus(major=1, minor=0.4), cube().scaled((1.5, 0.2, 0.5))
    solid = ((ring | bar) - ht.Sphere((1, 0, 0), 0.5)) & ht.Plane((0, 0, 0.8), (0, 0, 1))
    random, total = np.random.default_rng(0), 0
    for origin, target in random.normal(size=(60, 2, 3)) * (1, 0.3, 1):
        ts = np.linspace(0, 4, 2001)
        x, y, z = (origin + ts[:, None] * (target - origin)).T
        inside = (np.hypot(np.hypot(x, z) - 1, y) < 0.4) | (abs(x) < 1.5) & (abs(y) < 0.2) & (abs(z) < 0.5)
        inside &= ((x - 1) ** 2 + y**2 + z**2 > 0.25) & (z < 0.8)
        hits = [hit for hit in all_hits(solid, origin, target - origin) if hit.t < 4]
        steps = sum((ts > hit.t) * (1 if hit.front_face else -1) for hit in hits)
        assert (inside == int(inside[0]) + steps).all()
        total += len(hits)
    assert total > 60


@pytest.mark.parametrize("place", [lambda x: x, lambda x: x.scaled(1e-4), lambda x: x.translated((5e5, 4e6, 0))])
def test_a_cylinder_minus_a_thinner_one_of_equal_height_has_a_clean_hole(place):
    outer = ht.Cylinder((0, 0.1, 0), (0, 0.7, 0), 1, material=RED)
    drill = ht.Cylinder((0, 0, -1), (0, 0, 1), 0.5, material=BLUE).scaled((1, 1, 0.3)).rotated((1, 0, 0), 90)
    frame = place(ht.Group().rotated((1, 2, 3), 40)).transform
    tube = outer.transformed(frame) - drill.translated((0, 0.4, 0)).transformed(frame)
    for x, z, lean in np.random.default_rng(0).uniform(-0.1, 0.1, (40, 3)):
        direction = frame[:3, :3] @ (lean, -1, 0)
        assert all_hits(tube, (frame @ (x, 1, z, 1))[:3], direction) == []
        hits = all_hits(tube, (frame @ (0.75 + x, 1, z, 1))[:3], direction)
        assert [hit.material for hit in hits] == [RED, RED]


def test_where_faces_coincide_the_positive_operands_is_shown():
    shell, plug = ht.Sphere(radius=2) - ht.Sphere(material=RED), ht.Box((1, -1, -1), (3, 1, 1), material=BLUE)
    assert faces(shell | plug, (0, 0, 0)) == [(1, True, BLUE), (3, False, BLUE)]
    assert faces(LEFT - LEFT) == []
    assert faces(LEFT & LEFT) == faces(LEFT | LEFT) == faces(LEFT)


def test_float32_vertices_lie_in_a_face_as_far_as_they_can():
    drill = ht.Mesh((CUBE_VERTICES * 0.7).astype(np.float32), CUBE_FACES)
    assert faces(ht.Box((-0.7, -2, -2), (0.7, 2, 2)) - drill, (-5, 0.1, 0.2)) == []


def test_chains_are_flat_unless_that_would_lose_something():
    assert (BOX - LEFT - RIGHT).operands == (BOX | (LEFT | RIGHT)).operands == (BOX, LEFT, RIGHT)
    for inner in (ht.Difference(BOX, LEFT, name="part"), ht.Difference(BOX, LEFT, material=GOLD), BOX & LEFT):
        assert (inner - RIGHT).operands == (inner, RIGHT)
    assert faces(BOX - (BOX - LEFT)) == [(4, True, None), (5.5, False, RED)]
    holes = [ht.Sphere((k, 0, 0), 0.25) for k in range(1, 1001)]
    plate = functools.reduce(operator.sub, holes, ht.Box((0, -1, -1), (1001, 1, 1)))
    assert plate.hit(ht.Ray((1000, 0, 0), (0, 1, 0))).t == 0.25


def test_bounds():
    assert (BOX - ht.Plane()).bounds() == BOX.bounds()
    assert (LEFT | RIGHT).bounds() == ((-1.5, -1, -1), (1.5, 1, 1))
    assert (LEFT & RIGHT).bounds() == ((-0.5, -1, -1), (0.5, 1, 1))
    assert (ht.Plane() & BOX).bounds() == ((-1, -1, -1), (1, 0, 1))
    assert (ht.Plane() & ht.Plane((0, 1, 0))).bounds()[0].y == -math.inf
    assert (ht.Plane() & BOX).rotated((0, 0, 1), 45).bounds()[1] == approx((math.sqrt(2), math.sqrt(0.5), 1))
    assert (ht.Sphere() & BOX).rotated((1, 2, 3), 40).bounds()[1] == approx((1, 1, 1))
    assert (ht.Plane() & BOX).fitted(4).bounds() == ((-2, -1, -2), (2, 1, 2))


def test_half_spaces_alone_can_be_bounded():
    sides = [ht.Plane(normal=-axis) for axis in np.eye(3)]
    corner = ht.Intersection(*sides) & ht.Plane(normal=(1, 1, 1)).translated((2, 0, 0))
    assert np.array(corner.bounds()) == approx(np.array([(0, 0, 0), (2, 2, 2)]))
    assert ht.Intersection(*sides)._finite_support(BOX_DIRECTIONS) == [-math.inf] * 6


@pytest.mark.parametrize(
    "nothing",
    [ht.Union(), ht.Group() - BOX, BOX & ht.Group(), BOX & BOX.translated((3, 0, 0)), BOX & ht.Plane((0, -2, 0))],
)
def test_an_empty_result(nothing):
    assert nothing.bounds() == nothing.rotated((1, 1, 0), 10).bounds() == EMPTY
    assert (faces(nothing), nothing._contains((0, 0, 0))) == ([], False)
    assert faces(LEFT - nothing) == faces(LEFT)


@pytest.mark.parametrize(
    ("operand", "message"),
    [
        (ht.Disk(name="lid"), r"Difference: .* Disk\(.*name='lid'\) has no inside: .* contains"),
        (ht.Group([BOX, ht.Cone((0, 0, 0), (0, 1, 0), capped=False)]).scaled(2), r"Cone\(.*\) is open: .*capped=True"),
        (ht.Cylinder((0, 0, 0), (0, 1, 0), capped=[True, False]), r"is open.*\(row 1\)"),
        (ht.Box((0, 0, 0), (1, 0, 1)), r"Box\(.*\) is flat"),
        (ht.Mesh(CUBE_VERTICES, CUBE_FACES[:2]), r"Mesh\(.*\) is mostly open"),
    ],
)
def test_an_operand_that_is_no_solid_is_refused(operand, message):
    for combine in (lambda: BOX - operand, lambda: operand - BOX, lambda: ht.Difference(BOX, operand)):
        with pytest.raises(ht.HittableError, match=message):
            combine()


def test_other_bad_input_is_refused():
    with pytest.raises(ht.HittableError, match="Intersection: needs at least one operand"):
        ht.Intersection()
    with pytest.raises(ht.HittableError, match="Union: each operand must be a hittable"):
        ht.Union([BOX, LEFT])
    with pytest.raises(ht.HittableError, match="clipped: normal must not be zero"):
        BOX.clipped((0, 0, 0), (0, 0, 0))
    with pytest.raises(TypeError):
        BOX - 1
    with pytest.raises(AttributeError, match="immutable"):
        (BOX | LEFT).operands = ()


def test_a_csg_solid_sees_its_groups_change():
    holes = ht.Group()
    part = BOX - holes
    holes.add(LEFT)
    assert all_ts(part, *ALONG_X) == [5.5, 6]
    for loop in (part, holes.clipped((0, 0, 0), (1, 0, 0))):
        with pytest.raises(ht.HittableError, match="cycle"):
            holes.add(loop)
    holes.add(ht.Disk())
    with pytest.raises(ht.HittableError, match=r"Difference: .*Disk"):
        part.hit(ht.Ray(*ALONG_X))


def test_a_cut_solid_has_a_cap_of_its_own():
    atoms = ht.Sphere([(0, 0, 0), (0, 3, 0)], color=[(1, 0, 0), (0, 0, 1)])
    cut = atoms.translated((0, 0, 5)).clipped((0.5, 0, 0), (3, 0, 0))
    cap, back = all_hits(cut, (4, 3, 5), (-1, 0, 0))
    assert (cap.t, cap.front_face, cap.normal, cap.uv, back.t) == (3.5, True, (1, 0, 0), (0, 0), 5)
    assert (cap.shape, cap.primitive, cap.material.albedo) == (atoms, 1, (0, 0, 1))
    assert cap.local_point == approx((0.5, 3, 0))
    assert faces(cut, (-4, 0, 5))[1][:2] == (4.5, False)
    assert faces(cut, (4, 1.5, 5), (-1, 0, 0)) == faces(cut, (0.6, -4, 5), (0, 1, 0)) == []
    assert all_ts(cut, (0, -4, 5), (0, 1, 0)) == [3, 5, 6, 8]
    assert (cut._contains((0.4, 0, 5)), cut._contains((0.6, 0, 5))) == (True, False)


def test_what_is_open_is_just_cut_and_members_may_overlap():
    tube, walls = ht.Cylinder((0, -1, 0), (0, 1, 0), capped=False), ht.Mesh(CUBE_VERTICES, CUBE_FACES[:4])
    assert all_ts(ht.Group([tube, walls.scaled(2)]).clipped((0, 0, 0), (-1, 0, 0)), *ALONG_X) == [6, 7]
    pair = ht.Group([LEFT, RIGHT])
    assert faces(pair.clipped((0, 0, 0), (-1, 0, 0))) == [(5, True, RED), (5.5, False, RED), (6.5, False, BLUE)]
    assert faces(pair.clipped((1, 0, 0), (-1, 0, 0))) == [(6, True, BLUE), (6.5, False, BLUE)]


def test_the_cap_of_a_mesh_a_csg_solid_and_another_cut():
    west = (0, 0, 0), (-1, 0, 0)
    assert faces(ht.Group(cube(), material=GOLD).clipped(*west)) == [(5, True, GOLD), (6, False, GOLD)]
    assert faces((cube(material=GOLD) - LEFT).clipped(*west)) == [(5.5, True, RED), (6, False, GOLD)]
    quarter = RIGHT.clipped((0, 0, 0), (0, 1, 0)).clipped(*west)
    assert [len(faces(quarter, (-5, y, 0))) for y in (-0.1, 0.1)] == [2, 0]


def test_a_cut_in_the_plane_of_a_face_leaves_one_face_or_none():
    box = ht.Box((0.1, -1, -1), (0.7, 1, 1))
    for direction in np.random.default_rng(0).uniform((1, -0.1, -0.1), (2, 0.1, 0.1), (30, 3)):
        for x, side, count in [(0.1, -1, 2), (0.7, 1, 2), (0.1, 1, 0), (0.7, -1, 0)]:
            cut = box.scaled(3).clipped((3 * x, 0, 0), (side, 0, 0))
            assert len(faces(cut, (-5, 0, 0), direction)) == len(faces(ht.Union(cut), (-5, 0, 0), direction)) == count


def test_a_clipped_hittable_is_framed_without_its_floor():
    cut = ht.Group([BOX, ht.Plane((0, -1, 0))]).clipped((0.5, 0, 0), (1, 0, 0))
    assert cut._finite_support(BOX_DIRECTIONS) == [1, 1, 1, 0.5, 1, 1]
    assert cut.bounds()[0].x == -math.inf
    assert BOX.clipped((0, 0, 0), (1, 1, 1))._finite_support([Vec3(1.0, 1.0, 1.0)]) == approx([0], abs=1e-12)


def test_closed_meshes_are_told_by_position():
    soup = CUBE_VERTICES[CUBE_FACES].reshape(-1, 3) + 1
    soup[:18] = np.where(soup[:18] == 0, -0.0, soup[:18] + 4e-16)
    assert ht.Mesh(soup, np.arange(36).reshape(-1, 3))._is_closed
    assert ht.Mesh(CUBE_VERTICES, [*CUBE_FACES, (0, 0, 7)])._is_closed
    assert not ht.Mesh(CUBE_VERTICES, [CUBE_FACES[0, ::-1], *CUBE_FACES[1:]])._is_closed
    soup[0] += 1e-6
    assert not ht.Mesh(soup, np.arange(36).reshape(-1, 3))._is_closed


def test_a_mesh_is_crossed_once_at_an_edge_or_a_vertex():
    random = np.random.default_rng(0)
    vertices = CUBE_VERTICES @ random.normal(size=(3, 3))
    mesh = ht.Mesh(vertices, CUBE_FACES)
    for target in [*vertices, *(vertices[CUBE_FACES] + vertices[np.roll(CUBE_FACES, 1, axis=1)]).reshape(-1, 3) / 2]:
        for length in (1, 0.3, 7):
            hits = all_hits(mesh, (0, 0, 0), length * target, -math.inf)
            assert [hit.t * length for hit in hits] == approx([-1, 1])
            assert dot(hits[1].normal, target) < 0
