import math
import pickle

import numpy as np
import pytest
from pytest import approx
from scipy.spatial import ConvexHull

import hittable as ht

CORNERS = [(0, 0, 0), (2, 0, 0), (0, 4, 0)]
FACE = [(0, 1, 2)]
DOWN = ht.Ray((0.5, 2, 3), (0, 0, -2))


def hull(points):
    """The convex hull's faces, wound outward."""
    solid = ConvexHull(points)
    a, b, c = points[solid.simplices.T]
    is_outward = (np.cross(b - a, c - a) * solid.equations[:, :3]).sum(axis=1) > 0
    return np.where(is_outward[:, None], solid.simplices, solid.simplices[:, ::-1])


def test_a_bare_mesh_is_flat_with_barycentric_uv():
    mesh = ht.Mesh(CORNERS, FACE)
    hit = mesh.hit(DOWN)
    assert (hit.t, hit.uv, hit.uv2, hit.normal, hit.front_face) == (1.5, (0.25, 0.5), (0.25, 0.5), (0, 0, 1), True)
    assert (hit.tangent, hit.bitangent, hit.color, hit.shape) == ((1, 0, 0), (0, 1, 0), (1, 1, 1), mesh)
    assert mesh.hit(DOWN, t_min=1.5) is mesh.hit(DOWN, t_max=1.5) is None


def test_attributes_are_interpolated():
    normals = [(0, 0, 1), (0, 0, 1), (0, 1, 0)]
    uvs = [(0, 0), (0, 1), (1, 0)]
    hit = ht.Mesh(CORNERS, FACE, normals, uvs, uvs2=[(1, 1), (1, 1), (3, 5)], colors=np.eye(3)).hit(DOWN)
    half = math.sqrt(0.5)
    assert (hit.uv, hit.uv2, hit.color, hit.geometric_normal) == ((0.5, 0.25), (2, 3), (0.25, 0.25, 0.5), (0, 0, 1))
    assert (*hit.normal, *hit.tangent, *hit.bitangent) == approx((0, half, half, 0, half, -half, 1, 0, 0))


def test_alphas_are_interpolated_and_equal_ones_exactly():
    assert [ht.Mesh(CORNERS, FACE, alphas=x).hit(DOWN).alpha for x in (None, [0, 1, 0.5], [[0.5]] * 3)] == [1, 0.5, 0.5]


def test_given_tangents_carry_their_handedness():
    hit = ht.Mesh(CORNERS, FACE, tangents=[(0, 1, 0, -1)] * 3).hit(DOWN)
    assert (hit.tangent, hit.bitangent) == ((0, 1, 0), (1, 0, 0))


def test_the_shading_normal_always_faces_the_ray():
    mesh = ht.Mesh(CORNERS, FACE, [(0.6, 0, 0.8)] * 3)
    assert mesh.hit(ht.Ray((0.5, 1, -1), (0, 0, 1))).normal == approx((-0.6, 0, -0.8))
    assert mesh.hit(ht.Ray((-9.5, 1, 1), (10, 0, -1))).normal == (0, 0, 1)


def test_smooth_normals_do_not_depend_on_how_faces_are_cut():
    cube = np.array([(x, y, z) for x in (-1.0, 1) for y in (-1, 1) for z in (-1, 1)])
    assert ht.Mesh(cube, hull(cube), "smooth").normals == approx(cube / math.sqrt(3))


@pytest.mark.parametrize("offset", [0, 270_000])
def test_rays_from_inside_hit_even_at_vertices_and_edges(offset):
    points = np.random.default_rng(3).normal(size=(40, 3))
    points = points / np.linalg.norm(points, axis=1, keepdims=True) + offset
    faces = hull(points)
    mesh, inside = ht.Mesh(points, faces), points.mean(axis=0)
    for target in [*points, *((points[faces] + points[np.roll(faces, 1, axis=1)]) / 2).reshape(-1, 3)]:
        hit = mesh.hit(ht.Ray(inside, target - inside))
        assert (hit.t, hit.front_face) == (approx(1), False)


def test_a_mesh_agrees_with_its_triangles():
    random = np.random.default_rng(4)
    vertices, faces = random.normal(size=(60, 3)), np.arange(60).reshape(20, 3)
    colors = random.random((20, 3))
    mesh, triangles = ht.Mesh(vertices, faces, color=colors), ht.Triangle(*vertices[faces.T], color=colors)
    for origin, target in zip(random.normal(size=(40, 3)) * 3, vertices[faces].mean(axis=1).repeat(2, 0), strict=True):
        ours, theirs = mesh.hit(ht.Ray(origin, target - origin)), triangles.hit(ht.Ray(origin, target - origin))
        assert (ours.t, *ours.uv, *ours.normal) == approx((theirs.t, *theirs.uv, *theirs.normal))
        assert (ours.primitive, ours.front_face) == (theirs.primitive, theirs.front_face)
        assert ours.material.albedo == approx(colors[ours.primitive])


def test_faces_of_no_area_and_empty_meshes_are_never_hit():
    line = ht.Mesh([(0, 0, 0), (1, 1, 1), (3, 3, 3)], [(0, 1, 2), (0, 0, 1)], "smooth")
    for origin in np.random.default_rng(5).normal(size=(50, 3)):
        assert line.hit(ht.Ray(origin, 0.7 - origin)) is None
    empty = ht.Mesh([], [], "smooth")
    assert (empty.hit(DOWN), empty.bounds()[0].x) == (None, math.inf)


def test_bounds_leave_out_unused_vertices():
    assert ht.Mesh([*CORNERS, (9, 9, 9)], FACE).bounds() == ((0, 0, 0), (2, 4, 0))


def test_arrays_are_read_only_copies():
    vertices = np.array(CORNERS, np.float32)
    mesh = ht.Mesh(vertices, FACE, uvs=np.zeros((3, 2)))
    vertices[:] = 0
    for copy in (mesh, pickle.loads(pickle.dumps(mesh))):
        arrays = (copy.vertices, copy.faces, copy.uvs)
        assert [(array.dtype, array.flags.writeable) for array in arrays] == [
            ("f4", False),
            ("i4", False),
            ("f4", False),
        ]
        assert copy.hit(DOWN).t == 1.5
    assert ht.Mesh(CORNERS, FACE).vertices.dtype == np.float64


def test_with_material_takes_one_material_or_one_for_each_face():
    mesh, metal = ht.Mesh(CORNERS, FACE * 2, color="red"), ht.Metal()
    assert mesh.with_material(metal).hit(DOWN).material is metal
    assert mesh.with_material(ht.Metal(fuzz=[0.25, 0.5])).hit(DOWN).material.fuzz == 0.25
    assert mesh.material.albedo == (1, 0, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vertices": np.zeros((3, 2))}, r"vertices must be an array of shape \(N, 3\)"),
        ({"vertices": [(0, 0, 0), (0, math.nan, 0), (1, 1, 1)]}, r"vertices must be finite.*row 1"),
        ({"faces": [(0, 1, 2), (1, 2, 3)]}, r"indices of the 3 vertices, from 0, not \(1, 2, 3\) \(row 1\)"),
        ({"faces": [(0, 1, -1)]}, "indices of the 3 vertices"),
        ({"faces": [(0, 1, 1.5)]}, "whole numbers"),
        ({"faces": [(0, 1, 2, 0)]}, r"faces must be an array of shape \(N, 3\)"),
        ({"uvs": np.zeros((2, 2))}, "uvs has 2 rows, but there are 3 vertices"),
        ({"normals": "smoth"}, "did you mean 'smooth'"),
        ({"colors": -np.eye(3)}, "colors must be at least 0"),
        ({"alphas": [0, 1, 255]}, "alphas must be between 0 and 1"),
        ({"color": np.eye(3)}, "color has 3 rows, but this Mesh has 1 faces"),
    ],
)
def test_bad_meshes_are_refused(arguments, message):
    with pytest.raises(ht.HittableError, match=message):
        ht.Mesh(**{"vertices": CORNERS, "faces": FACE, **arguments})
