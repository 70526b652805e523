import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import hittable as ht
from hittable.kernel import Vec3
from hittable.kernel.cone import around, versine_of
from hittable.testing.compiled import Compiled
from hittable.testing.directions import chi_square, histogram, integrals

U = np.random.default_rng(0).random((3, 300_000), np.float32)


def _look(make, *direction):
    return make().radiance(Vec3(*direction)), make().pdf(Vec3(*direction))


def _sample(make, *u):
    direction, pdf = make().sample(Vec3(*u))
    return direction, pdf, make().radiance(direction)


def floor(background, up="y", **settings):
    """A white floor's pixels."""
    normal = (0, 1, 0) if up == "y" else (0, 0, 1)
    scene = ht.Scene(ht.Plane(normal=normal, color=1), ht.Camera(normal), background, up=up)
    return ht.render(scene, **{"size": (16, 16), "samples": 64, "filter": "box"} | settings).rgb.reshape(-1, 3)


@pytest.mark.parametrize("elevation", [3, 20, 55, 90])
@pytest.mark.parametrize("turbidity", [1, 3.4, 10])
def test_the_sky_and_the_sun_are_mitsubas(elevation, turbidity):
    mi = pytest.importorskip("mitsuba")
    mi.set_variant("scalar_rgb")
    toward, zenith = Vec3(math.cos(angle := math.radians(elevation)), 0, math.sin(angle)), Vec3(0, 0, 1)
    ours = ht.Daylight(-toward, turbidity, albedo=(0.9, 0.4, 0.1), zenith=zenith)
    fields = {"turbidity": float(turbidity), "albedo": {"type": "rgb", "value": list(ours.albedo)}, "complex_sun": True}
    theirs, interaction = (
        mi.load_dict({"type": "sunsky", "sun_direction": list(toward), **fields}),
        mi.SurfaceInteraction3f(),
    )

    def both(axis, versine):
        for k in range(1000):
            direction = around(axis, versine * (k + 0.5) / 1000, k * 0.618034)
            interaction.wi = list(-direction)
            yield ours.radiance(direction), np.maximum(theirs.eval(interaction), 0)

    assert_allclose(*zip(*both(zenith, 1.0), strict=True), rtol=1e-3, atol=1e-6)
    found, expected = np.mean(list(both(toward, versine_of(0.5358))), axis=0)
    assert_allclose(found, expected, atol=0.01 * expected.max())


@pytest.mark.parametrize(
    "daylight",
    [ht.Daylight((1, -0.1, 0), 6, sun_intensity=0), ht.Daylight(sun_angle=40, ground=False, zenith=(0.3, 1, 0.2))],
)
def test_samples_follow_the_pdf(daylight):
    observed = histogram(Compiled(daylight, _sample, 3)(U)[:3])
    chances = integrals(lambda directions: Compiled(daylight, _look, 3)(directions)[3:], observed, U.shape[1])[0]
    assert chances.sum() == approx(1, abs=2e-3)
    assert chi_square(observed, chances * U.shape[1]) > 0.002


@pytest.mark.parametrize("angle", [0.05, 0.5358, 10])
def test_a_sun_of_any_size_gives_the_same_light_and_no_firefly(angle):
    rows = Compiled(ht.Daylight((1, -1, 0.3), sun_angle=angle), _sample, 3)(U)
    weights = rows[4:] / rows[3]
    reference = Compiled(ht.Daylight((1, -1, 0.3), sun_angle=2), _sample, 3)(U)
    assert_allclose(weights.mean(axis=1), (reference[4:] / reference[3]).mean(axis=1), rtol=0.005)
    assert weights.max() < 40 * weights.mean()


def test_the_ground_is_as_bright_as_a_floor_of_its_colour():
    daylight = ht.Daylight((1, -0.6, 0), albedo=(0.2, 0.5, 0.8))
    assert_allclose(daylight.radiance(Vec3(0, -1, 0)), floor(daylight).mean(axis=0) * daylight.albedo, rtol=0.01)
    assert daylight._replace(ground=False).radiance(Vec3(0, -1, 0)) == (0, 0, 0)


def test_a_sunlit_floor_has_little_noise():
    green = floor(ht.Daylight(), samples=16)[:, 1]
    assert green.std() < 0.05 * green.mean()


def test_the_direction_is_in_the_scenes_coordinates():
    with_y_up = floor(ht.Daylight((2, -1, 0)))
    assert_allclose(floor(ht.Daylight((0, 2, -1)), up="z").mean(axis=0), with_y_up.mean(axis=0), rtol=0.01)
    camera = ht.Camera((0, 0, 0), (0, -2, 1), (0, 0, 1), fov=0.1)
    seen = ht.render(ht.Scene([], camera, ht.Daylight((0, 2, -1)), up="z"), size=(1, 1), samples=1).rgb[0, 0]
    assert_allclose(seen, ht.Daylight((2, -1, 0)).radiance(Vec3(-2, 1, 0) / math.sqrt(5)), rtol=1e-3)


def test_a_sun_below_the_horizon_is_black_with_a_warning():
    with pytest.warns(ht.HittableWarning, match="below the horizon; direction is the way that light travels"):
        assert not floor(ht.Daylight((0, 1, 0))).any()


@pytest.mark.parametrize("fields", [{"direction": (0, 0, 0)}, {"zenith": (0, 0, 0)}, {"turbidity": 11}])
def test_bad_fields_are_refused(fields):
    with pytest.raises(ht.HittableError, match=f"Daylight: {next(iter(fields))}"):
        ht.Daylight(**fields)
