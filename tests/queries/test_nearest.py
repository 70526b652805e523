import math

import numpy as np
import pytest
from meshes import ball_arrays, cube, directions

import hittable as ht
from hittable.kernel import Vec3, unit

SITE = np.array([500_000.0, 300.0, 4_000_000.0])
SHEAR = np.array([[1.6, 0.7, 0.1, 0.2], [-0.2, 0.5, 0.3, -0.1], [0.3, 0.0, 0.9, 0.3], [0, 0, 0, 1]])
FLATTEN = np.diag([2.0, 0.04, 1.0, 1.0])
TURN = np.array([[0, -1.5, 0, 0.2], [0.9, 0, 1.2, 0], [1.2, 0, -0.9, 0.1], [0, 0, 0, 1]])  # and scale by 1.5


def cloud(count, size=2.0, seed=0):
    return np.random.default_rng(seed).uniform(-size, size, (count, 3))


def moved(matrix, points):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def to_triangles(points, corners):
    """The distance from each point to each triangle: to its three edges, and to its plane if the point is over it."""
    offsets, edges = points[:, None, None] - corners, np.roll(corners, -1, axis=1) - corners
    shares = np.clip((offsets * edges).sum(axis=-1) / (edges**2).sum(axis=-1), 0, 1)
    to_edges = np.linalg.norm(offsets - shares[..., None] * edges, axis=-1).min(axis=-1)
    normals = np.cross(edges[:, 0], edges[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    is_over = (np.einsum("tki,ptki->ptk", np.cross(normals[:, None], edges), offsets) >= 0).all(axis=-1)
    return np.where(is_over, abs((offsets[:, :, 0] * normals).sum(axis=-1)), to_edges)


def lumpy():
    vertices, faces = ball_arrays(3)
    return vertices * (1 + 0.3 * np.sin(5 * vertices[:, :1]) * np.cos(4 * vertices[:, 1:2])), faces


def check_against_triangles(world, corners, points):
    near, table = ht.RayCaster(world).nearest(points), to_triangles(points, corners)
    np.testing.assert_allclose(near.distance, table.min(axis=1), rtol=0, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(near.point - points, axis=1), near.distance, rtol=0, atol=1e-8)
    assert to_triangles(near.point, corners).min(axis=1).max() < 1e-5
    return near, table


@pytest.mark.parametrize("site", [np.zeros(3), SITE])
@pytest.mark.parametrize("matrix", [np.identity(4), TURN, SHEAR, FLATTEN])
def test_a_mesh_agrees_with_brute_force(matrix, site):
    vertices, faces = lumpy()
    corners = moved(matrix, vertices)[faces] + site
    points = np.vstack([cloud(150), cloud(20, 20.0), corners[:30].mean(axis=1) - site, corners[:9, 0] - site]) + site
    world = ht.Instance(ht.Mesh(vertices, faces), matrix).translated(site)
    near, table = check_against_triangles(world, corners, points)
    np.testing.assert_allclose(table[np.arange(len(points)), near.primitive], near.distance, atol=1e-5)
    a, b, c = corners[near.primitive].swapaxes(0, 1)
    outward = np.cross(b - a, c - a) * np.sign(np.linalg.det(matrix))
    np.testing.assert_allclose(near.normal, outward / np.linalg.norm(outward, axis=1, keepdims=True), atol=2e-4)


def test_vertices_at_map_coordinates():
    vertices, faces = lumpy()
    check_against_triangles(ht.Mesh(vertices + SITE, faces), (vertices + SITE)[faces], cloud(100) + SITE)


@pytest.mark.parametrize("ground", [ht.Plane((0, 100, 0)), ht.Plane().translated((0, 100, 0))])
def test_heights_above_a_level_plane_at_map_coordinates(ground):
    points = cloud(100) + np.array([512_345.678, 100, 4_212_345.678])
    caster = ht.RayCaster(ground)
    assert caster.signed_distance(points) == pytest.approx(points[:, 1] - 100, abs=1e-5)
    assert caster.nearest(points).point[:, ::2] == pytest.approx(points[:, ::2], abs=3e-3, rel=0)


def test_long_thin_triangles():
    random = np.random.default_rng(1)
    starts, ends = cloud(400, seed=2), cloud(400, seed=3)
    corners = np.stack([starts, ends, ends + random.normal(size=(400, 3)) * np.geomspace(1e-6, 0.01, 400)[:, None]], 1)
    corners = corners.astype(np.float32).astype(float)
    past_tips = corners[:100, 0] + 0.3 * (corners[:100, 0] - corners[:100, 1])
    mesh = ht.Mesh(corners.reshape(-1, 3), np.arange(1200).reshape(-1, 3))
    check_against_triangles(mesh, corners, np.vstack([cloud(200), past_tips]))


def test_what_has_no_area_is_no_surface():
    line = [(0, 0, 0), (1, 0, 0), (2, 0, 0)]
    mesh = ht.Mesh([*line, (0, 5, 0), (1, 5, 0), (0, 5, 1)], [(0, 1, 2), (3, 4, 5)])
    near = ht.RayCaster([mesh, ht.Triangle(*line)]).nearest((0.25, 1, 0.25))
    assert (near.distance, near.primitive) == (pytest.approx(4), 1)


def test_many_instances_each_have_their_own_scale_and_id():
    random, mesh = np.random.default_rng(4), cube()
    matrices = np.tile(np.identity(4), (60, 1, 1))
    matrices[:, :3, 3], matrices[:, :3, :3] = cloud(60, 4.0), 0.3 * random.normal(size=(60, 3, 3))
    matrices[::2, :3, :3] = np.linalg.qr(matrices[::2, :3, :3])[0] * random.uniform(0.1, 0.6, (30, 1, 1))
    corners = np.concatenate([moved(matrix, mesh.vertices)[mesh.faces] for matrix in matrices])
    near, table = check_against_triangles([ht.Instance(mesh, x) for x in matrices], corners, cloud(200, 5.0, seed=5))
    assert np.array_equal(near.object_id, table.argmin(axis=1) // 12)


@pytest.mark.parametrize("sides", [(0.1, 0.2, 0.3), (0.4, 0.2, 0.4)], ids=["stretched", "stretched back"])
def test_what_moves_is_where_it_is_at_time_zero(sides):
    blocks = ht.Group([cube().scaled(sides).translated((k, 0, 0)) for k in range(300)])
    lift = np.identity(4)
    lift[1, 3] = 9
    caster = ht.RayCaster(blocks.moving(lift).scaled((1, 2, 1)))
    assert caster.signed_distance([(7, 1, 0), (200.02, 0, 0)]) == pytest.approx([0.6, 0.02 - sides[0]], abs=2e-5)


def revolved(*profile):
    """Patches over the unit square, for lines from one (radius, height) to the next, about the Y axis."""
    return [
        about_y(lambda v, a=a, b=b: (a[0] + v * (b[0] - a[0]), a[1] + v * (b[1] - a[1])))
        for a, b in zip(profile, profile[1:], strict=False)  # noqa: RUF007
    ]


def arc(x, y, radius, start, end):
    angle = lambda v: math.pi * (start + v * (end - start))  # noqa: E731
    return [about_y(lambda v: (x + radius * np.cos(angle(v)), y + radius * np.sin(angle(v))))]


def about_y(profile):
    def patch(u, v):
        (radius, height), turn = profile(v), 2.5 * math.pi * u  # it overlaps itself, so that it has no seam
        return np.stack([radius * np.cos(turn), height, radius * np.sin(turn)], axis=-1)

    return patch


def flat(corner, first, second):
    return lambda u, v: np.add(corner, u[..., None] * np.array(first) + v[..., None] * np.array(second))


def to_patches(points, patches, matrix):
    """The distance from each point to some patches, by searching ever finer grids from each of 36 starts."""
    grid = np.mgrid[-1:1:5j, -1:1:5j].reshape(2, -1).T
    least = np.full(len(points), np.inf)
    for patch in patches:
        best = np.broadcast_to(np.mgrid[0:1:6j, 0:1:6j].reshape(2, -1).T, (len(points), 36, 2))
        for turn, size in enumerate(0.15 * 0.85 ** np.arange(70)):
            tries = np.clip(best[:, :, None] + size * grid, 0, 1)
            distances = np.linalg.norm(
                moved(matrix, patch(tries[..., 0], tries[..., 1])) - points[:, None, None], axis=3
            )
            best = np.take_along_axis(tries, distances.argmin(axis=2)[..., None, None], 2)[:, :, 0]
            if turn == 15:
                best = np.take_along_axis(best, distances.min(axis=2).argsort(axis=1)[:, :12, None], 1)
        least = np.minimum(least, distances.min(axis=(1, 2)))
    return least


LOW, HIGH, SIDES = (0, -0.8, 0), (0, 0.6, 0), np.diag([2, 1, 1.4])
SHAPES = {
    "sphere": (ht.Sphere((0, 0.2, 0), 1.1), arc(0, 0.2, 1.1, -0.5, 0.5)),
    "torus": (ht.Torus(major=1, minor=0.4), arc(1, 0, 0.4, 0, 2.5)),
    "disk": (ht.Disk(HIGH, radius=1.2), revolved((0, 0.6), (1.2, 0.6))),
    "cylinder": (ht.Cylinder(LOW, HIGH, 1), revolved((0, -0.8), (1, -0.8), (1, 0.6), (0, 0.6))),
    "tube": (ht.Cylinder(LOW, HIGH, 1, capped=False), revolved((1, -0.8), (1, 0.6))),
    "cone": (ht.Cone(LOW, HIGH, 1.3), revolved((0, -0.8), (1.3, -0.8), (0, 0.6))),
    "funnel": (ht.Cone(LOW, HIGH, 0.3, 1, capped=False), revolved((0.3, -0.8), (1, 0.6))),
    "capsule": (
        ht.Capsule(LOW, HIGH, 0.7),
        [*arc(0, -0.8, 0.7, -0.5, 0), *revolved((0.7, -0.8), (0.7, 0.6)), *arc(0, 0.6, 0.7, 0, 0.5)],
    ),
    "box": (
        ht.Box((-1, -0.5, -0.7), (1, 0.5, 0.7)),
        [flat((-1, -0.5, -0.7) + far * SIDES[k], SIDES[k - 1], SIDES[k - 2]) for k in range(3) for far in (0, 1)],
    ),
    "quad": (ht.Quad(LOW, (1, 0.2, 0), (0.8, 1, 1)), [flat(LOW, (1, 0.2, 0), (0.8, 1, 1))]),
    "triangle": (
        ht.Triangle((-1, 0, 0), (1, 0.5, 0), (-1.5, 0, 1)),
        [lambda u, v: flat((-1, 0, 0), (2, 0.5, 0), (-0.5, 0, 1))(u * (1 - v), v)],
    ),
}


@pytest.mark.parametrize("matrix", [TURN, SHEAR], ids=["turned", "sheared"])
@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_agrees_with_a_search_of_its_surface(name, matrix):
    shape, patches = SHAPES[name]
    own = np.vstack([cloud(12, 2.0), cloud(12, 0.7), [(0, 0, 0), (0, 0.2, 0), (0, 3, 0), (1, 0, 0)]])
    points, caster = moved(matrix, own), ht.RayCaster(ht.Instance(shape, matrix).translated(SITE))
    near = caster.nearest(points + SITE)
    np.testing.assert_allclose(near.distance, to_patches(points, patches, matrix), rtol=0, atol=1e-5)
    on_shape = moved(np.linalg.inv(matrix), near.point - SITE)
    assert max(math.dist(x, shape.nearest_point(Vec3(*x))) for x in on_shape) < 1e-5
    is_inside = [hasattr(shape, "contains") and shape.contains(Vec3(*x)) for x in own]
    np.testing.assert_allclose(caster.signed_distance(points + SITE), np.where(is_inside, -1, 1) * near.distance)


@pytest.mark.parametrize("radii", [(1, 2, 3), (5, 0.05, 5), (0.1, 0.1, 6), (1, 1.0001, 1)])
def test_points_along_an_ellipsoids_normals_lead_back_to_their_feet(radii):
    feet, radii = directions(300) * radii, np.array(radii)
    normals = feet / radii**2 / np.linalg.norm(feet / radii**2, axis=1, keepdims=True)
    heights = np.linspace(-0.5 * radii.min() ** 2 / radii.max(), 3, 300)  # within the least radius of curvature
    caster, points = ht.RayCaster(ht.Sphere().scaled(radii)), feet + heights[:, None] * normals
    np.testing.assert_allclose(caster.signed_distance(points), heights, rtol=0, atol=1e-5)
    np.testing.assert_allclose(caster.nearest(points).point, feet, rtol=0, atol=1e-4)
    assert caster.signed_distance((0, 0, 0)) == pytest.approx(-radii.min(), abs=1e-5)


def test_a_sheared_plane():
    normal = np.linalg.inv(SHEAR[:3, :3]).T @ (0, 1, 0)
    normal, points = normal / np.linalg.norm(normal), cloud(50)
    caster = ht.RayCaster(ht.Instance(ht.Plane(), SHEAR))
    heights = (points - SHEAR[:3, 3]) @ normal
    np.testing.assert_allclose(caster.signed_distance(points), heights, rtol=0, atol=1e-5)
    np.testing.assert_allclose(caster.nearest(points).point, points - heights[:, None] * normal, rtol=0, atol=1e-4)
    np.testing.assert_allclose(caster.nearest(points).normal, np.tile(normal, (50, 1)), atol=1e-6)


@pytest.mark.parametrize("count", [5, 300, 3000])
def test_an_array_among_other_things(count):
    centers, radii, points = cloud(count, 5.0), np.linspace(0.02, 0.2, count), cloud(2500, 7.0, seed=1)
    caster = ht.RayCaster([ht.Sphere(centers + SITE, radii, name="beads"), ht.Plane(SITE - (0, 6, 0), name="floor")])
    near = caster.nearest((points + SITE).reshape(50, 50, 3))
    table = abs(np.column_stack([np.linalg.norm(points[:, None] - centers, axis=2) - radii, points[:, 1] + 6]))
    rows = table.argmin(axis=1)
    np.testing.assert_allclose(near.distance.ravel(), table.min(axis=1), rtol=0, atol=1e-5)
    assert np.array_equal(near.primitive.ravel(), rows % count)
    assert np.array_equal(near.name.ravel(), np.where(rows == count, "floor", "beads"))
    outward = np.where((rows == count)[:, None], (0, 1, 0), points - centers[rows % count])
    np.testing.assert_allclose(
        near.normal.reshape(-1, 3), outward / np.linalg.norm(outward, axis=1)[:, None], atol=1e-4
    )


def by_rays(caster, points):
    """The distance to the closest hit of any ray from each point, by narrowing bundles round the best rays so far."""
    best, least = np.broadcast_to(directions(3000), (len(points), 3000, 3)), np.inf
    for turn in range(30):
        lengths = caster.cast(points[:, None], best).t
        least, order = np.minimum(least, lengths.min(axis=1)), lengths.argsort(axis=1)[:, :30, None]
        best = np.take_along_axis(best, order, 1)[:, :, None] + 0.1 * 0.7**turn * directions(900, turn).reshape(
            30, 30, 3
        )
        best = (best / np.linalg.norm(best, axis=3, keepdims=True)).reshape(len(points), -1, 3)
    return least


@pytest.mark.parametrize(
    ("radius", "smooth", "matrix"),
    [(0.4, False, TURN), ([0.2, 0.5, 0.3, 0.35, 0.1], False, TURN), (0.3, True, TURN), (0.4, False, SHEAR)],
)
def test_a_curve_agrees_with_the_rays_that_hit_it(radius, smooth, matrix):
    joints = np.array([(-2, 0, 0), (0, 0, 0), (0.3, 1.5, 0), (1.2, 1.9, 0.8), (2, 2.4, 1.4)])
    caster = ht.RayCaster(ht.Instance(ht.Curve(joints, radius, smooth), matrix))
    points = moved(matrix, np.vstack([cloud(15), np.repeat(joints, 12, axis=0) + cloud(60, 0.25)]))
    np.testing.assert_allclose(caster.nearest(points).distance, by_rays(caster, points), rtol=0, atol=1e-5)


def test_the_joints_inside_a_straight_curve_are_no_surface():
    curve = ht.Curve(np.linspace((-3, 0, 0), (3, 0, 0), 25), 1.0, smooth=False)
    points = cloud(200, 0.9) * (2, 1, 1)
    expected = np.hypot(points[:, 1], points[:, 2]) - 1
    np.testing.assert_allclose(ht.RayCaster(curve).signed_distance(points), expected, rtol=0, atol=1e-5)
    assert curve.nearest_point(Vec3(0.1, 0.2, 0)) == pytest.approx((0.1, 1, 0))


def test_a_box_without_its_lid_still_has_an_inside():
    box = cube()
    faces = box.faces[(box.vertices[box.faces][:, :, 1] < 1).any(axis=1)]
    distances = ht.RayCaster(ht.Mesh(box.vertices, faces)).signed_distance([(0, -0.75, 0), (0.1, 0.8, 0), (0, -3, 0)])
    assert distances == pytest.approx([-0.25, -0.9, 2])


def test_one_point_no_points_and_invalid_points():
    caster = ht.RayCaster(cube(name="cube"))
    near = caster.nearest((3, 0.5, 0))
    assert (near.distance.shape, near.distance, near.name) == ((), pytest.approx(2), "cube")
    assert caster.nearest(np.empty((2, 0, 3))).point.shape == (2, 0, 3)
    near = caster.nearest([(np.nan, 0, 0), (np.inf, 0, 0)])
    np.testing.assert_array_equal(near.distance, [np.nan, np.inf])
    assert np.isnan(near.point).all() and not near.normal.any() and near.object_id.tolist() == [-1, -1]
    assert ht.RayCaster([]).signed_distance((0, 0, 0)) == math.inf
    with pytest.raises(ht.HittableError, match=r"nearest: points must have shape \(\.\.\., 3\)"):
        caster.nearest([1, 2])


def test_threads_change_nothing():
    mesh, points = ht.Mesh(*lumpy()), cloud(5000)
    one, three = (ht.RayCaster(mesh, threads=count).nearest(points) for count in (1, 3))
    assert np.array_equal(one.point, three.point) and np.array_equal(one.primitive, three.primitive)


class Blob(ht.Implicit):
    def bounds(self):
        return Vec3(-1.1, -1.1, -1.1), Vec3(1.1, 1.1, 1.1)

    def distance_at(self, point):
        return math.hypot(*point) - 1


class Ball(Blob):
    def nearest_point(self, point):
        return unit(point)


def test_a_users_shape_joins_by_one_method():
    caster = ht.RayCaster(Ball().scaled((1, 2, 3)))
    assert caster.signed_distance([(0, 0, 5), (0, 0.1, 0)]) == pytest.approx([2, -math.sqrt(1 - 0.01 / 3)], abs=1e-5)
    with pytest.warns(ht.HittableWarning, match="Ball.nearest_point divides by zero|Ball returned NaN"):
        assert caster.nearest((0, 0, 0)).object_id == -1


class Dome(ht.Sphere):
    def intersect(self, ray, t_min, t_max):
        t = super().intersect(ray, t_min, t_max)
        return t if ray.at(t).y > 0 else math.inf


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (Blob, r"Blob: its class does not define nearest_point\(self, point\)"),
        (Dome, r"Dome: .* must define its own nearest_point\(self, point\)"),
        (lambda: ht.Sphere() - ht.Box((0, 0, 0), (1, 1, 1)), "a CSG solid or a clipped hittable"),
        (lambda: cube().clipped((0, 0, 0), (0, 1, 0)), "a CSG solid or a clipped hittable"),
        (lambda: ht.Group([]).clipped((0, 0, 0), (0, 1, 0)), "a CSG solid or a clipped hittable"),
        (lambda: ht.Sphere().scaled((1, 1e4, 1)), "scaled so unevenly"),
    ],
)
def test_what_cannot_be_measured_is_refused(make, message):
    with pytest.raises(ht.HittableError, match=f"signed_distance cannot measure to .*{message}"):
        ht.RayCaster([cube(), make()]).signed_distance((0, 0, 0))


def test_on_a_gpu(gpu):
    beads = ht.Sphere(cloud(100, 3.0), 0.1)
    world = [ht.Instance(ht.Mesh(*lumpy()), SHEAR), beads, ht.Sphere((4, 0, 0)).scaled((1, 2, 0.5))]
    there, here, points = ht.RayCaster(world, device="cuda"), ht.RayCaster(world), cloud(1100, 5.0)
    near, expected = there.nearest(points), here.nearest(points)
    np.testing.assert_allclose(near.distance, expected.distance, rtol=0, atol=1e-5)
    assert np.array_equal(near.object_id, expected.object_id)
    np.testing.assert_allclose(there.signed_distance(points), here.signed_distance(points), rtol=0, atol=1e-5)
