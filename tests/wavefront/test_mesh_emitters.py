"""A mesh's emitters are measured once, in its own frame, unless that could be wrong."""

import gc

import numpy as np
import pytest
from pytest import approx

import hittable as ht
from hittable.accel.accelerator import Accelerator
from hittable.fields.staleness import forget_stale
from hittable.kernel import Vec3
from hittable.wavefront.lights import mesh_emitters
from hittable.wavefront.lights.area_search import find_area_lights
from hittable.wavefront.material_groups import SceneMaterials

CORNERS = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (3, 0, 0), (4, 0, 0), (3, 1, 0)])
LEFT_HALF = ht.Bitmap(np.array([[[2.0], [0.0]]], np.float32), filter="nearest")
LEVEL = 1.0


def pair(material=None):
    """Two triangles with an area of 1/2, one in each half of the texture."""
    return ht.Mesh(CORNERS, [(0, 1, 2), (3, 4, 5)], uvs=(CORNERS[:, :2] + 0.5) / 5, material=material)


def emitters(*hittables):
    forget_stale()  # as a render does
    world = Accelerator(ht.Group(hittables))
    (lights,) = find_area_lights(world, SceneMaterials(world), False)
    return lights.measured


def powers(*hittables):
    return sorted(emitters(*hittables)["front"]["power"][:, 0].tolist())


@pytest.fixture
def measured(monkeypatch):
    """How many triangles each measurement had."""
    counts, measure = [], mesh_emitters.run_over
    monkeypatch.setattr(mesh_emitters, "run_over", lambda *x: counts.append(len(x[1])) or measure(*x))
    return counts


def test_instances_and_frames_share_one_measurement_without_the_dark_triangles(measured):
    mesh = pair(ht.Emissive(LEFT_HALF))
    for frame in range(3):
        assert powers(*(mesh.scaled(k).translated((frame, 1, 0)) for k in (1, 2, 3))) == approx([1, 4, 9])
    assert measured == [2]


@pytest.mark.parametrize("mirror", [1, -1])
def test_a_sheared_triangle_has_its_area_centroid_normal_and_spread(mirror):
    linear, offset = np.array([(5, 1, 0), (0, 0.5, 1), (1, 0, 2 * mirror)]) * mirror, np.array([1, 2, 3])
    (light,) = emitters(pair(ht.Emissive(LEFT_HALF)).transformed(np.column_stack([linear, offset])))
    corners = CORNERS[:3] @ linear.T + offset
    across = np.cross(*corners[1:] - corners[0]) * np.sign(np.linalg.det(linear))
    front, centroid = light["front"], corners.mean(axis=0)
    assert front["power"] == approx(np.linalg.norm(across)) and not light["back"]["power"].any()
    assert front["axis"] == approx(across / np.linalg.norm(across), abs=1e-5)
    assert front["center"] == approx(centroid, abs=0.02)
    assert front["radius_squared"] == approx(2 * np.square(corners - centroid).sum() / 12, rel=0.02)


def test_each_material_of_a_mesh_is_kept_until_it_or_the_mesh_is_freed(measured):
    gc.collect()
    mesh, dim, bright, before = pair(), ht.Emissive(2), ht.Emissive(6), len(mesh_emitters._cache)
    for _ in range(2):
        assert powers(mesh.with_material(dim).scaled(-1), mesh.with_material(bright).scaled(2)) == approx(
            [1, 1, 12, 12]
        )
    assert measured == [2, 2]
    del dim
    gc.collect()
    assert len(mesh_emitters._cache) == before + 1
    del mesh
    gc.collect()
    assert len(mesh_emitters._cache) == before


class Global(ht.Texture):
    def value_at(self, hit):
        return LEVEL


class Derived(ht.Texture):
    @ht.derived
    def level(self):
        return LEVEL

    def value_at(self, hit):
        return self.level


@pytest.mark.parametrize("texture", [Global, Derived])
def test_a_global_that_has_changed_is_read_again(texture, monkeypatch):
    mesh = pair(ht.Emissive(texture()))
    assert powers(mesh) == approx([0.5, 0.5])
    monkeypatch.setitem(globals(), "LEVEL", 4.0)
    assert powers(mesh) == approx([2, 2])


class ByPoint(ht.Texture):
    def value_at(self, hit):
        return 2.0 if hit.point.z > 1 else 0.0


class ByNormal(ht.Texture):
    def value_at(self, hit):
        return 2.0 if hit.normal.z < 0 else 0.0


class ByRay(ht.Lambertian):
    def emitted(self, ray, hit):
        return Vec3(2.0, 2.0, 2.0) * (1.0 if ray.direction.z > 0 else 0.0)


@pytest.mark.parametrize("material", [ht.Emissive(ByPoint()), ht.Emissive(ByNormal()), ByRay()])
def test_what_emits_by_its_place_in_the_world_is_measured_there(material):
    mesh = pair(material)
    assert powers(mesh.translated((0, 0, -5)), mesh.rotated((1, 0, 0), 180).translated((0, 0, 5)))[-2:] == approx(
        [1, 1]
    )
    assert powers(mesh.rotated((1, 0, 0), 180).translated((0, 0, 5))) == approx([1, 1])
