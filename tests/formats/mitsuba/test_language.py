import math

import numpy as np
import pytest

import hittable as ht
from hittable.kernel import Vec3

DOWN = ht.Ray((0, 0, 5), (0, 0, -1))
GLASS = '<bsdf type="dielectric"/>'


def sphere(inside=""):
    return f'<shape type="sphere">{inside}</shape>'


DIFFUSE = '<bsdf type="diffuse"/>'
STRETCHED = '<transform name="to_world"><scale z="3"/></transform>'


def normal_mapped(bsdf):
    return f'<bsdf type="normalmap"><rgb name="normalmap" value="0.6 0.5 0.9"/>{bsdf}</bsdf>'


def radius(value):
    return sphere(f'<float name="radius" value="{value}"/>')


def medium(albedo):
    properties = f'<rgb name="sigma_t" value="1 2 3"/><float name="albedo" value="{albedo}"/>'
    return f'<medium type="homogeneous" name="interior">{properties}<float name="scale" value="2"/></medium>'


@pytest.fixture
def load(mitsuba_file):
    return lambda body, define=None, **options: ht.load(mitsuba_file(body, **options), define=define)


def test_a_defined_value_overrides_the_default_and_the_longest_name_wins(load):
    body = '<default name="r" value="2"/><default name="r_big" value="3"/>' + radius("$r_big") + radius("$r.5")
    assert [ball.radius for ball in load(body).world] == [3, 2.5]
    assert [ball.radius for ball in load(body, {"r": 1}).world] == [3, 1.5]
    with pytest.warns(ht.HittableWarning, match=r"no \$r_bog; did you mean 'r_big'"):
        load(body, {"r_bog": "1"})


def test_includes_paths_aliases_and_references_forward(load, mitsuba_file, tmp_path):
    mitsuba_file('<bsdf type="diffuse" id="red"><rgb name="reflectance" value="1,0 ,0"/></bsdf>', "parts/red 1.xml")
    (tmp_path / "parts/é.obj").write_text("v -1 -1 0\nv 1 -1 0\nv 0 1 0\nf 1 2 3\n")
    shape = '<shape type="obj" id="sail"><string name="filename" value="é.obj"/><ref id="paint"/></shape>'
    body = f'<path value="parts"/>{shape}<include filename="parts\\red $n.xml"/><alias id="red" as="paint"/>'
    world = load(body, {"n": "1"}).world
    assert [member.name for member in world] == ["sail"]
    assert (world.hit(DOWN).t, world.hit(DOWN).material.albedo) == (5, (1, 0, 0))


@pytest.mark.parametrize(
    ("integrator", "version", "bounces"),
    [
        ('<integrator type="path"><integer name="max_depth" value="3"/></integrator>', "3.0.0", 2),
        ('<integrator type="volpath"><integer name="maxDepth" value="1"/></integrator>', "0.6.0", 0),
        ('<integrator type="direct"/>', "2.1.0", 1),
        ("", "0.5.0", 1),
    ],
)
def test_bounces_are_one_fewer_than_the_depth(load, integrator, version, bounces):
    settings = load(integrator + '<sensor type="perspective"/>', version=version).settings
    assert settings == {"size": (768, 576), "samples": 4, "filter": "gaussian", "bounces": bounces}


def test_the_old_dialect(load):
    body = """<!-- ---- a rule, which XML forbids ---- -->
    <sensor type="thinlens"><float name="apertureRadius" value="0.1"/><float name="focusDistance" value="4"/>
      <string name="fovAxis" value="y"/><float name="fov" value="30"/>
      <transform name="toWorld"><lookAt origin="0, 0, 4" target="0, 0, 0" up="0, 1, 0"/></transform>
      <sampler type="ldsampler"><integer name="sampleCount" value="16"/></sampler>
      <film type="ldrfilm"><boolean name="banner" value="false"/><rfilter type="box"/></film>
    </sensor>
    <shape type="sphere"><bsdf type="conductor"><float name="extEta" value="2"/></bsdf></shape>
    <shape type="sphere"><bsdf type="dielectric"><float name="intIOR" value="1.7"/>
      <float name="extIOR" value="1"/></bsdf></shape>
    <shape type="sphere"><bsdf type="phong"><srgb name="diffuseReflectance" value="#ff8000"/></bsdf>
      <emitter type="area"><spectrum name="radiance" value="3"/></emitter></shape>"""
    scene = load(body, version="0.5.0")
    copper, glass, light = (ball.material for ball in scene.world)
    assert (scene.camera.fov, scene.camera.aperture, scene.camera.focus_distance) == pytest.approx((30, 0.2, 4))
    assert (scene.settings["samples"], scene.settings["filter"]) == (16, "box")
    assert copper.ior == pytest.approx((0.2 / 2, 0.924 / 2, 1.102 / 2), rel=0.01)
    assert glass.ior == 1.7
    assert (*light.albedo, *light.emission) == pytest.approx((1, 0.21586, 0, 3, 3, 3), abs=1e-5)


def test_the_old_dialect_scales_texture_coordinates_and_then_shifts_them(load):
    board = '<float name="uscale" value="2"/><float name="uoffset" value="0.25"/><float name="color0" value="1"/>'
    bsdf = f'<bsdf type="diffuse"><texture type="checkerboard" name="reflectance">{board}</texture></bsdf>'
    world = load(f'<shape type="rectangle">{bsdf}</shape>', version="0.6.0").world
    hits = [world.hit(ht.Ray((2 * u - 1, -0.5, 1), (0, 0, -1))) for u in (0.1, 0.15, 0.35, 0.4)]
    assert [hit.material.albedo.value_at(hit).x for hit in hits] == pytest.approx([1, 0.2, 0.2, 1])


def test_a_black_body_has_plancks_luminance(load):
    # At the freezing point of platinum, by the old definition of the candela: 60 a square centimetre.
    body = '<emitter type="constant"><blackbody name="radiance" temperature="2042K"/></emitter>'
    radiance = load(body, version="0.5.0").background
    assert np.dot(radiance, (0.2127, 0.7152, 0.0722)) * 106.857 * 683 == pytest.approx(600_000, rel=0.02)
    assert radiance.x > 3 * radiance.y > 10 * radiance.z


def test_a_surface_is_black_from_behind_unless_it_is_two_sided_or_glass(load):
    two_sided = '<bsdf type="mask"><bsdf type="twosided"><bsdf type="plastic"/></bsdf></bsdf>'
    scene = load(sphere() + sphere('<bsdf type="conductor"/>') + sphere(two_sided) + sphere(GLASS))
    assert [ball.material.backface for ball in scene.world] == ["black", "black", "same", "same"]
    assert [ball.material.opacity for ball in scene.world] == [1, 1, 0.5, 1]


@pytest.mark.parametrize(("integrator", "absorption"), [("volpath", (2, 4, 6)), ("path", (0, 0, 0))])
def test_only_a_volumetric_integrator_sees_a_medium(load, integrator, absorption):
    (ball,) = load(f'<integrator type="{integrator}"/>' + sphere(GLASS + medium(0))).world
    assert ball.material.absorption == absorption


def test_glass_in_water_keeps_its_own_index(load):
    water = sphere('<bsdf type="dielectric"><string name="int_ior" value="water"/></bsdf>')
    glass = sphere('<bsdf type="dielectric"><string name="ext_ior" value="water"/></bsdf>')
    with pytest.warns(ht.HittableWarning, match="ext_ior"):
        assert list(load(water + glass).world)[1].material.ior == pytest.approx(1.5046)
    assert next(iter(load(glass).world)).material.ior == pytest.approx(1.5046 / 1.333)


def test_a_mirrored_sensor_has_plus_x_on_its_right(load):
    ball = sphere('<point name="center" value="3 0 6"/>')
    light = '<emitter type="point"><point name="position" value="3 0 0"/></emitter>'
    mirror = '<transform name="to_world"><scale x="-1"/></transform><float name="fov" value="90"/>'
    with pytest.warns(ht.HittableWarning, match="mirrored"):
        scene = load(f'<sensor type="perspective">{mirror}</sensor>{ball}{light}')
    left, right = (scene.world.hit(scene.camera.ray_through(x, 0.5, 4 / 3, Vec3(0, 0, 0))) for x in (0.25, 0.75))
    assert left is None
    assert right.t == pytest.approx(math.hypot(3, 6) - 1)
    assert math.dist(scene.lights[0].position, right.point - right.normal) == pytest.approx(6)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (sphere('<float name="radus" value="2"/>'), "'radus' of the sphere shape is ignored; did you mean 'radius'"),
        (sphere('<bsdf type="principled"><float name="flatness" value="1"/></bsdf>'), "principled bsdf is approx"),
        (sphere('<bsdf type="measured"/>') * 3, r"\(and at 2 more\): the measured bsdf"),
        (sphere('<bsdf type="thindielectric"/>'), "thindielectric"),
        (sphere('<subsurface type="dipole"/>'), "<subsurface> of the sphere shape is ignored"),
        (sphere('<bsdf type="diffuse"><rgb name="reflectance" value="1.2"/></bsdf>'), "cut to 1"),
        (sphere('<transform name="to_world"><rotate x="1" y="1" angle="5"/></transform>'), "made unit"),
        ('<shape type="sdfgrid"/>', "sdfgrid shape is skipped"),
        ('<emitter type="timed_sunsky"/>', "stays in the middle"),
        ('<emitter type="sunsky"><float name="hour" value="1"/></emitter>', "below the horizon"),
        ('<emitter type="sunsky"><boolean name="complex_sun" value="true"/></emitter>', "limb darkening"),
        (f'<emitter type="directional">{STRETCHED}</emitter>', "scale of a directional"),
        (f'<emitter type="spot">{STRETCHED}</emitter>', "uneven scale of the spot"),
        ('<emitter type="point"><float name="sampling_weight" value="0"/></emitter>', "point emitter is skipped"),
        (sphere(STRETCHED), "stays round"),
        (sphere(normal_mapped(normal_mapped(DIFFUSE))), "replaces the one inside it"),
        (sphere(f'<bsdf type="twosided">{normal_mapped(DIFFUSE)}</bsdf>'), "leans the other way"),
        (sphere(normal_mapped(DIFFUSE + '<boolean name="use_shadowing_function" value="true"/>')), "use_shadowing"),
        (
            '<shape type="cube"><bsdf type="diffuse"><texture type="mesh_attribute" name="reflectance"/></bsdf>'
            "</shape>",
            "no vertex colours",
        ),
        ('<integrator type="direct"><integer name="bsdf_samples" value="0"/></integrator>', "no samples of one"),
        ('<integrator type="bdpt"/>', "bdpt integrator is replaced"),
        (f'<integrator type="volpath"/><shape type="disk">{GLASS}{medium(0.5)}</shape>', "not closed is left out"),
        ('<sensor type="perspective"><film type="hdrfilm"><rfilter type="lanczos"/></film></sensor>', "lanczos"),
        (
            '<sensor type="perspective"><film type="hdrfilm"><string name="pixel_format" value="xyz"/></film></sensor>',
            "'xyz' is replaced by RGB",
        ),
        ('<import filename="evil.py"/>', "never runs code"),
    ],
)
def test_what_is_skipped_or_approximated_gives_one_warning(load, body, named):
    with pytest.warns(ht.HittableWarning, match=rf"scene\.xml, line 2\b.*{named}") as caught:
        load(body)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<shape type="spere"/>', "unknown shape type 'spere'; did you mean 'sphere'"),
        ('<shpe type="sphere"/>', "no element <shpe>; did you mean 'shape'"),
        ("<shape/>", "needs the attribute 'type'"),
        (radius("$size"), r"\$size has no value.*-D size="),
        (radius("1,5"), "write decimals with a point"),
        (radius("nan"), "must be finite"),
        (radius("-1"), "radius of the sphere shape must be above 0"),
        (sphere('<string name="radius" value="1"/>'), "must be given by <float>"),
        (sphere('<ref id="gold"/>'), "nothing has the id 'gold'"),
        (sphere('<bsdf type="conductor"><string name="material" value="Gold"/></bsdf>'), "cannot be 'Gold'"),
        ('<bsdf type="diffuse" id="a"/><bsdf type="diffuse" id="a"/>', "already taken"),
        ('<bsdf type="twosided" id="a"><ref id="a"/></bsdf>', "cycle"),
        ('<shape type="shapegroup" id="a"><shape type="instance"><ref id="a"/></shape></shape>', "cycle"),
        ('<include filename="scene.xml"/>', "includes form a cycle"),
        ('<include filename="https://example.invalid/a.xml"/>', "must name a local file"),
        ('<shape type="ply"><string name="filename" value="ftp://example.invalid/a.ply"/></shape>', "local file"),
        ('<shape type="obj"><string name="filename" value="gone.obj"/></shape>', "gone.obj: there is no such file"),
        ('<emitter type="constant"/><emitter type="constant"/>', "already has an environment"),
        (
            '<sensor type="perspective"><film type="hdrfilm"><integer name="width" value="99999"/></film></sensor>',
            "width",
        ),
        ('<bsdf type="twosided">' * 120 + "</bsdf>" * 120, "nested more than 100 deep"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(load, body, cause):
    with pytest.raises(ht.HittableError, match=rf"scene\.xml, line 2: .*{cause}"):
        load(body)


def doubling(first, following, count):
    return first + "".join(following.format(this=k, last=k - 1) for k in range(1, count))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (
            doubling(
                f'<shape type="shapegroup" id="0">{sphere()}</shape>',
                '<shape type="shapegroup" id="{this}">'
                + '<shape type="instance"><ref id="{last}"/></shape>' * 2
                + "</shape>",
                40,
            ),
            "multiply out to 33,554,432 objects",
        ),
        (
            doubling(
                '<bsdf type="null" id="0"/>',
                '<bsdf type="blendbsdf" id="{this}"><ref id="{last}"/><ref id="{last}"/></bsdf>',
                60,
            ),
            "multiply out to 1,023",
        ),
        (
            doubling('<default name="a0" value="x"/>', '<default name="a{this}" value="$a{last} $a{last}"/>', 60),
            "characters",
        ),
        (
            doubling('<bsdf type="null" id="0"/>', '<bsdf type="mask" id="{this}"><ref id="{last}"/></bsdf>', 2000),
            "deep",
        ),
    ],
    ids=["instances", "bsdfs", "defaults", "references"],
)
def test_a_small_file_that_stands_for_too_much_is_refused(load, body, cause):
    with pytest.raises(ht.HittableError, match=rf"line 2: .*{cause}"):
        load(body)


def test_an_entity_is_refused_unread(tmp_path):
    (tmp_path / "secret.txt").write_text("7")
    doctype = '<!DOCTYPE scene [<!ENTITY r SYSTEM "secret.txt">]>\n'
    (tmp_path / "a.xml").write_text(f'{doctype}<scene version="3.0.0">&r;</scene>')
    with pytest.raises(ht.HittableError, match=r"a\.xml, line 2: .*entities"):
        ht.load(tmp_path / "a.xml")


def test_a_file_is_found_in_any_case(load, tmp_path):
    (tmp_path / "meshes").mkdir()
    (tmp_path / "meshes/roof.obj").write_text("v -1 -1 2\nv 1 -1 2\nv 0 1 2\nf 1 2 3\n")
    assert load('<shape type="obj"><string name="filename" value="Meshes\\Roof.OBJ"/></shape>').world.hit(DOWN).t == 3


def test_an_old_bsdf_replaces_the_obj_material_that_it_is_named_after(load, tmp_path):
    layers = (
        f"v -1 -1 {-z}\nv 1 -1 {-z}\nv 0 1 {-z}\nusemtl {name}\nf -3 -2 -1\n"
        for z, name in enumerate(["WinePot", "b", "c"])
    )
    (tmp_path / "a.obj").write_text("mtllib a.mtl\n" + "".join(layers))
    (tmp_path / "a.mtl").write_text("newmtl WinePot\nKd 1 0 0\nnewmtl b\nKd 0 1 0\nnewmtl c\nKd 0 0 1\n")
    bsdfs = '<bsdf type="conductor" name="c"/><bsdf type="dielectric" name="WinePot"/>'
    with pytest.warns(ht.HittableWarning, match="MTL materials"):
        scene = load(f'<shape type="obj"><string name="filename" value="a.obj"/>{bsdfs}</shape>', version="0.6.0")
    first, second, third = (scene.world.hit(DOWN, t).material for t in (4.5, 5.5, 6.5))
    assert (type(first), second.albedo, type(third)) == (ht.Dielectric, (0, 1, 0), ht.Conductor)
