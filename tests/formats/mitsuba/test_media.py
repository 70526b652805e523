"""Media, curves and bump maps: the same file, rendered by Mitsuba and by us."""

import struct

import numpy as np
import pytest
from measurements import blocks

import hittable as ht

VIEW = """<integrator type="volpath"><integer name="max_depth" value="{depth}"/></integrator>
<sensor type="perspective"><float name="fov" value="30"/>
<transform name="to_world"><lookat origin="1.5, 1, 5" target="0, 0, 0" up="0, 1, 0"/></transform>
<film type="hdrfilm"><integer name="width" value="16"/><integer name="height" value="16"/><rfilter type="box"/></film>
</sensor>
<emitter type="constant"><float name="radiance" value="0.1"/></emitter>"""
SUN = """<emitter type="directional">
<vector name="direction" value="-1, -2, -1"/><float name="irradiance" value="3"/></emitter>"""
TURNED = """<transform name="to_world">
<translate value="-0.5"/><scale x="2" y="1.5" z="1.8"/><rotate y="1" angle="90"/></transform>"""
GRID = f'<string name="filename" value="{{}}.vol"/>{TURNED}'
MEDIA = {
    "homogeneous": '<medium type="homogeneous" name="interior"><float name="sigma_t" value="2"/>{phase}</medium>',
    "coloured": """<medium type="homogeneous" name="interior"><rgb name="sigma_t" value="0.25, 0.5, 0.75"/>
        <rgb name="albedo" value="0.9, 0.7, 0.5"/><float name="scale" value="4"/></medium>""",
    "gridded": f"""<medium type="heterogeneous" name="interior"><float name="scale" value="6"/>{{phase}}
        <volume type="gridvolume" name="sigma_t">{GRID.format("density")}</volume>
        <volume type="gridvolume" name="albedo">{GRID.format("albedo")}</volume></medium>""",
}
HG = '<phase type="hg"><float name="g" value="0.6"/></phase>'


def vol(values, encoding=1):
    x, y, z, channels = values.shape
    return struct.pack("<3sB5i6f", b"VOL", 3, encoding, x, y, z, channels, 0, 0, 0, 1, 1, 1) + (
        values.transpose(2, 1, 0, 3).astype("<f4").tobytes()
    )


def assert_alike(mi, path, samples, tolerance=0.01):
    ours = ht.render(ht.load(path), samples=2 * samples).rgb
    theirs = np.array(mi.render(mi.load_file(str(path)), spp=samples))[..., :3]
    np.testing.assert_allclose(ours.mean(axis=(0, 1)), theirs.mean(axis=(0, 1)), rtol=tolerance)
    np.testing.assert_allclose(blocks(ours), blocks(theirs), rtol=3 * tolerance)


@pytest.mark.parametrize(
    ("medium", "bsdf", "depth"),
    [*((name, "null", -1) for name in MEDIA), ("homogeneous", "null", 3), ("coloured", "dielectric", -1)],
)
def test_media_agree(mi, mitsuba_file, tmp_path, medium, bsdf, depth):
    random = np.random.default_rng(0)
    (tmp_path / "density.vol").write_bytes(vol(random.random((3, 4, 5, 1)) ** 3))
    (tmp_path / "albedo.vol").write_bytes(vol(random.uniform(0.4, 1, (4, 3, 2, 3))))
    inside = MEDIA[medium].format(phase=HG)
    shape = f'<shape type="sphere"><float name="radius" value="1.1"/><bsdf type="{bsdf}"/>{inside}</shape>'
    view = VIEW if bsdf == "null" else VIEW.replace("volpath", "volpathmis")  # the former has fireflies there
    assert_alike(mi, mitsuba_file(view.format(depth=depth) + SUN * (bsdf == "null") + shape), 2048)


@pytest.mark.parametrize("kind", ["linearcurve", "bsplinecurve"])
def test_curves_lie_where_mitsubas_do(mi, mitsuba_file, tmp_path, kind):
    points = "-1 -1 0 0.1\n-0.5 0.5 0.2 0.2\n0 -0.4 0 0.15\n0.6 0.6 0 0.1\n1 0 0 0.1\n"
    (tmp_path / "c.txt").write_text(points + "\n-1 1 0 0.1\n0 1 0 0.1\n1 1.2 0 0.1\n2 1 0 0.1\n")
    placed = '<transform name="to_world"><scale value="1.5"/><translate y="0.2"/></transform>'
    path = mitsuba_file(f'<shape type="{kind}"><string name="filename" value="c.txt"/>{placed}</shape>')
    theirs, origins = (
        mi.load_file(str(path)),
        np.random.default_rng(0).uniform(-2, 2, (3000, 3)) * (1, 1, 0) + (0, 0, 3),
    )
    expected = np.array([theirs.ray_intersect(mi.Ray3f(origin, (0, 0, -1))).t for origin in origins.tolist()])
    found, hit = ht.RayCaster(ht.load(path)).cast(origins, (0, 0, -1)).t, np.isfinite(expected)
    assert hit.sum() > 100 and np.mean(abs(found[hit] - expected[hit]) < 0.01) > 0.95
    assert np.isfinite(found).sum() < 1.25 * hit.sum()  # ours have round ends


def test_bump_maps_agree(mi, mitsuba_file, tmp_path):
    ht.Image(np.dstack([0.09 * np.add.outer(np.arange(8.0), 0.5 * np.arange(8.0))] * 3)).save(tmp_path / "ramp.exr")
    texture = """<texture type="bitmap">
    <string name="filename" value="ramp.exr"/><string name="wrap_mode" value="clamp"/></texture>"""
    plain = '<boolean name="use_shadowing_function" value="false"/><float name="scale" value="0.6"/>'
    shape = f"""<shape type="cube"><transform name="to_world"><scale value="1.3"/></transform>
    <bsdf type="bumpmap">{texture}{plain}<bsdf type="diffuse"/></bsdf></shape>"""
    assert_alike(mi, mitsuba_file(VIEW.format(depth=2).replace("0.1", "0") + SUN + shape), 256, 0.02)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "not a .vol file"),
        (vol(np.ones((2, 2, 2, 1)))[:-1], "cut short, with 31 of its 32 bytes"),
        (vol(np.ones((2, 2, 2, 1)), encoding=4), "encoding 4 cannot be read"),
        (vol(np.ones((2, 2, 2, 2))), "with 2 channels"),
        (vol(np.full((2, 2, 2, 1), np.nan)), r"must be finite, but has nan at \[0, 0, 0\]"),
        (vol(-np.ones((2, 2, 2, 1))), "density must be at least 0"),
    ],
    ids=range(6),
)
def test_a_bad_grid_is_named(mitsuba_file, tmp_path, contents, message):
    (tmp_path / "density.vol").write_bytes(contents)
    (tmp_path / "albedo.vol").write_bytes(vol(np.ones((1, 1, 1, 1))))
    shape = f'<shape type="cube"><bsdf type="null"/>{MEDIA["gridded"].format(phase="")}</shape>'
    with pytest.raises(ht.HittableError, match=rf"scene.xml.*{message}"):
        ht.load(mitsuba_file(VIEW.format(depth=-1) + shape))


def test_hair_in_text_and_binary(mitsuba_file, tmp_path):
    (tmp_path / "text").write_text("0 0 0\n0 1 0\n\n1 0 0\n1 2 0\n")
    numbers = [np.inf, 0, 0, 0, 0, 1, 0, np.inf, 1, 0, 0, 1, 2, 0]
    (tmp_path / "binary").write_bytes(b"BINARY_HAIR" + struct.pack("<I14f", 4, *numbers))
    for name in ("text", "binary"):
        body = f'<shape type="hair"><string name="filename" value="{name}"/><float name="radius" value="0.1"/></shape>'
        caster = ht.RayCaster(ht.load(mitsuba_file(body, version="0.6.0")))
        found = caster.cast([(0, 0.5, 1), (1, 1.5, 1), (0.5, 0.5, 1)], (0, 0, -1)).t
        np.testing.assert_allclose(found, [0.9, 0.9, np.inf], 1e-5)


def test_the_sensors_medium_is_fog(mitsuba_file):
    medium = '<medium type="homogeneous" id="air"><float name="sigma_t" value="0.25"/></medium>'
    view = VIEW.format(depth=-1).replace("</sensor>", '<ref id="air"/></sensor>')
    with pytest.warns(ht.HittableWarning, match="becomes fog"):
        assert ht.load(mitsuba_file(medium + view + '<shape type="cube"/>')).fog.density == (0.25, 0.25, 0.25)
