"""Framing leaves out a few tiny parts that lie far from all the rest."""

import numpy as np
import pytest

import hittable as ht

POINTS = np.random.default_rng(0).uniform(-1, 1, (300, 3))
FAR = np.array([(1e4, 0, 0), (0, -1e7, 300)])


def specks(points):
    return ht.Mesh((points[:, None] + 0.05 * np.identity(3)).reshape(-1, 3), np.arange(3 * len(points)).reshape(-1, 3))


def cloud(points):
    return ht.Sphere(points, 0.05)


MAKERS = {
    "rows": cloud,
    "triangles": specks,
    "shapes": lambda points: ht.Group(map(cloud, points)),
    "instanced": lambda points: ht.Group([cloud(points).scaled(3).translated((5e5, 0, 0))]),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize("strays", [1, 2])
def test_strays_change_nothing(make, strays):
    clean, spoilt = (ht.Camera.framing(make(points)) for points in (POINTS, np.vstack([FAR[:strays], POINTS])))
    assert spoilt.look_at == pytest.approx(clean.look_at, rel=0, abs=1e-6)
    # What is left is measured by its parts' boxes, whose corners stand out from a sphere.
    distance = np.linalg.norm(clean.position - clean.look_at)
    assert np.linalg.norm(spoilt.position - clean.position) < 0.03 * distance


def test_a_file_with_a_stray_point_shows_its_cloud(tmp_path):
    def coverage(points):
        header = f"ply\nformat ascii 1.0\nelement vertex {len(points)}\n"
        header += "".join(f"property float {axis}\n" for axis in "xyz") + "end_header"
        np.savetxt(tmp_path / "a.ply", points, header=header, comments="")
        return ht.render(ht.load(tmp_path / "a.ply"), size=(32, 32), samples=4).alpha.mean()

    points = np.random.default_rng(0).normal(size=(8000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    assert coverage(np.vstack([points, FAR[1]])) == pytest.approx(np.pi / 4 / 1.1**2, rel=0.1)


@pytest.mark.parametrize(
    "world",
    [
        ht.Sphere(np.vstack([POINTS, (100, 0, 0)]), np.append(np.full(300, 0.05), 5)),
        cloud(np.vstack([POINTS, POINTS[:30] + 100])),
        cloud(np.array([(0, 0, 0), (1, 0, 0), (100, 0, 0)])),
    ],
    ids=["a large part", "a tenth of the parts", "one of three"],
)
def test_what_can_be_seen_stays_in_view(world):
    low, high = world.bounds()
    assert ht.Camera.framing(world).look_at == pytest.approx((low + high) / 2)
