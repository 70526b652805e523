import numpy as np
import pytest

import hittable as ht

ORIGINS = np.column_stack([np.arange(5.0), np.zeros(5), np.full(5, 2.0)])


def beads():
    centers, radii, colors = ORIGINS * (1, 0, 0), np.full(5, 0.4), np.linspace(0, 1, 15).reshape(5, 3)
    centers[0, 1], radii[2], colors[3, 0] = np.nan, np.nan, np.nan
    with pytest.warns(ht.HittableWarning, match="Sphere: 3 of 5 rows hold NaN and are left out, the first being row 0"):
        return ht.Sphere(centers, radii, color=colors), colors


@pytest.mark.parametrize("others", [[], [ht.Sphere(ORIGINS + 9, 0.1)]])
def test_the_other_rows_keep_their_numbers_and_colours(others):
    shape, colors = beads()
    assert ht.RayCaster([*others, shape]).cast(ORIGINS, (0, 0, -1)).primitive.tolist() == [-1, 1, -1, -1, 4]
    hit = shape.hit(ht.Ray(ORIGINS[4], (0, 0, -1)))
    assert hit.primitive == 4 and hit.material.albedo == pytest.approx(colors[4])
    scene = ht.Scene([*others, shape], ht.OrthographicCamera(ORIGINS[4], (4, 0, 0), height=0.01))
    np.testing.assert_allclose(ht.render(scene, size=(1, 1), passes=["albedo"])["albedo"][0, 0], colors[4], 1e-6)


def test_they_keep_them_in_a_file(tmp_path):
    shape = beads()[0]
    with pytest.warns(ht.HittableWarning, match="3 of 5 rows"):
        ht.save(shape, tmp_path / "beads.xml")
        loaded = ht.load(tmp_path / "beads.xml")
    assert ht.RayCaster(loaded).cast(ORIGINS, (0, 0, -1)).primitive.tolist() == [-1, 1, -1, -1, 4]


def test_a_single_nan_is_still_refused():
    for arguments in ((np.nan, 0, 0), 1), (ORIGINS, np.nan):
        with pytest.raises(ht.HittableError, match="must be finite"):
            ht.Sphere(*arguments)
