import pickle

import numpy as np
import pytest
from meshes import ball_arrays, cube, directions

import hittable as ht
from hittable.kernel import Vec3, dot, reflect
from hittable.runtime import names

DOWN = (0, -1, 0)
SITE = np.array([500_000.0, 0.0, 4_000_000.0])


def smooth_ball():
    vertices, faces = ball_arrays(1)
    a, b, c = vertices[faces].swapaxes(0, 1)
    outward = np.cross(b - a, c - a)
    mesh = ht.Mesh(vertices, faces, normals=vertices, colors=0.5 + 0.4 * vertices)
    return mesh, outward / np.linalg.norm(outward, axis=1, keepdims=True)


def test_the_geometric_normal_is_the_faces_own_and_faces_the_ray():
    (mesh, outward), rays = smooth_ball(), directions(3000)
    caster = ht.RayCaster(mesh.translated(SITE))
    hits = caster.cast(SITE, rays.reshape(30, 100, 3))
    np.testing.assert_allclose(hits.geometric_normal, -outward[hits.primitive], atol=1e-6)
    assert abs(hits.normal - hits.geometric_normal).max() > 0.1
    crossings = caster.cast_all(SITE - 3 * rays, rays)
    sides = np.tile([1, -1], 3000)[:, None]
    np.testing.assert_allclose(crossings.geometric_normal, sides * outward[crossings.primitive], atol=1e-6)
    np.testing.assert_allclose(crossings.albedo, 0.5 + 0.4 * (crossings.point - SITE), atol=1e-5)


def test_csg_caps_and_misses():
    world = [
        ht.Box((-1, -1, -1), (1, 0, 1)) - ht.Sphere(radius=0.5),
        ht.Sphere((3, 0, 0)).clipped((3, 0, 0), (0, 1, 0)),
    ]
    hits = ht.RayCaster(world).cast([(0.3, 2, 0), (3.5, 2, 0), (9, 2, 0)], DOWN)
    np.testing.assert_allclose(hits.geometric_normal, [(-0.6, 0.8, 0), (0, 1, 0), (0, 0, 0)], atol=1e-5)
    assert not hits.albedo[2].any()


class Ramp(ht.Texture):
    def value_at(self, hit):
        return Vec3(hit.uv[0], hit.uv[1], hit.t / 10)


class Velvet(ht.Material):
    def scatter(self, ray, hit, u):
        return ht.Scatter(hit.normal, 0.0)

    def albedo_at(self, ray, hit):
        return Vec3(-dot(ray.direction, hit.normal), 0.25, 0.5)


class Patchy(ht.Material):
    tint: ht.Color

    def scatter(self, ray, hit, u):
        return ht.Scatter(reflect(ray.direction, hit.normal), self.tint * 2 * u.x) if u.z < 0.25 else None


def test_albedo_comes_from_colours_textures_and_users_materials():
    def tile(x, **keywords):
        return ht.Quad((x, 0, 1), (1, 0, 0), (0, 0, -1), **keywords)

    rows = ht.Sphere([(4.25, 0, 0.5), (5.25, 0, 0.5)], 0.2, color=[(0.1, 0.2, 0.3), (0.4, 0.5, 0.6)])
    picture = ht.Bitmap(np.full((2, 2, 3), (0.2, 0.4, 0.6), np.float32))
    tiles = tile(0, color=Ramp()), tile(1, material=Velvet()), tile(2, material=Patchy((0.8, 0.4, 0.2)))
    caster = ht.RayCaster(ht.Group([*tiles, tile(3, color=picture), rows]).translated(SITE))
    slant = np.array([0, -1.6, 1.2])
    hits = caster.cast(SITE + [(x + 0.25, 0, 0.5) for x in range(6)] - 2 * slant, slant)
    expected = [(0.25, 0.5, 0.4), (0.8, 0.25, 0.5), (0.2, 0.1, 0.05), (0.2, 0.4, 0.6), (0.1, 0.2, 0.3), (0.4, 0.5, 0.6)]
    np.testing.assert_allclose(hits.albedo, expected, atol=2e-3)


def test_changing_the_rays_or_the_results_changes_nothing():
    origins, rays, t_min = np.zeros((100_000, 3)), directions(100_000), np.zeros(100_000)
    expected = -rays
    hits = ht.RayCaster(ht.Sphere(material=Velvet()), threads=2).cast(origins, rays, t_min)
    for array in (origins, rays, t_min, hits.t, hits.point, hits.normal, hits.primitive):
        array[...] = 7
    np.testing.assert_allclose(hits.geometric_normal, expected, atol=1e-6)
    np.testing.assert_allclose(hits.albedo[:, 0], 1, atol=1e-6)


class Uncompilable(ht.Material):
    def scatter(self, ray, hit, u):
        return open("nothing").read()


def test_materials_are_compiled_only_when_the_albedo_is_read():
    hits = ht.RayCaster(ht.Sphere(material=Uncompilable())).cast((0, 3, 0), DOWN)
    assert hits.geometric_normal == pytest.approx((0, 1, 0))
    with pytest.raises(ht.HittableError, match="Uncompilable"):
        _ = hits.albedo


def test_pickled_hits_keep_what_has_been_read():
    hits = ht.RayCaster(cube()).cast((0, 3, 0), DOWN)
    assert hits.geometric_normal is hits.geometric_normal
    copy = pickle.loads(pickle.dumps(hits))
    assert (copy.t, copy.geometric_normal.tolist()) == (2, [0, 1, 0])
    with pytest.raises(ht.HittableError, match="read albedo before"):
        _ = copy.albedo


def test_arrays_on_a_gpu_stay_there_and_may_change(gpu):
    (mesh, outward), rays = smooth_ball(), directions(1100)
    caster, given = ht.RayCaster(mesh, device="cuda"), names.open_gpu(0).copy_of(rays)
    hits, crossings = caster.cast((0, 0, 0), given), caster.cast_all((0, 0, 0), given)
    given._fill(0)
    for each in (hits, crossings):
        assert each.albedo.__cuda_array_interface__["shape"] == (1100, 3)
        np.testing.assert_allclose(np.asarray(each.geometric_normal), -outward[np.asarray(each.primitive)], atol=1e-6)
        np.testing.assert_allclose(np.asarray(each.albedo), 0.5 + 0.4 * np.asarray(each.point), atol=1e-5)
    assert caster.cast((0, 0, 0), rays).albedo == pytest.approx(np.asarray(hits.albedo))
