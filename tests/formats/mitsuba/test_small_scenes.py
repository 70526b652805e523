"""Small scenes, each about one plugin or property, rendered by Mitsuba and by us."""

import warnings

import numpy as np
import PIL.Image
import pytest
from serialized_meshes import SQUARE, packed, unpacked

import hittable as ht
from hittable.kernel import Vec3

_TAGS = {bool: "boolean", int: "integer", float: "float", str: "string", tuple: "rgb", list: "vector"}


def element(tag):
    """Return a function that writes a plugin, from its type, its children and its properties."""

    def named(name, value):
        if isinstance(value, str) and value.startswith("<"):
            return value.replace(" ", f' name="{name}" ', 1)
        return f'<{_TAGS[type(value)]} name="{name}" value="{str(value).lower().strip("()[]")}"/>'

    return lambda kind, *children, **properties: (
        f'<{tag} type="{kind}">{"".join([*children, *map(named, properties, properties.values())])}</{tag}>'
    )


bsdf, emitter, film, medium, sensor, shape, texture, volume = map(
    element, ["bsdf", "emitter", "film", "medium", "sensor", "shape", "texture", "volume"]
)


def steps(*parts):
    return f"<transform >{''.join(parts)}</transform>"


def camera(kind="perspective", scale="", **properties):
    look = '<lookat origin="0, 0, 4" target="0, 0, 0" up="0, 1, 0"/>'
    pixels = film("hdrfilm", '<rfilter type="box"/>', width=16, height=12)
    return sensor(kind, pixels, to_world=steps(scale, look), **properties)


def matte(reflectance):
    return bsdf("diffuse", reflectance=reflectance)


RED, IMAGE, LAMP = matte((0.8, 0.1, 0.1)), texture("bitmap", filename="image.png"), emitter("area", radiance=2.0)
WALL = shape("rectangle", to_world=steps('<scale value="3"/><translate z="-1.2"/>'))
BALL, EVEN, MIRROR = shape("sphere", RED) + WALL, emitter("constant"), '<scale x="-1"/>'
AIMED = '<lookat origin="1, 1, 4" target="0, 0, -1" up="0.2, 1, 0"/>'
CUT_OUT = bsdf("mask", RED, opacity=texture("checkerboard", color0=1.0, color1=0.0))
BUMPS = bsdf("bumpmap", RED, texture("bitmap", filename="bumps.png", raw=True), scale=0.1)
SCENES = {
    "default far_clip": EVEN + shape("sphere", center=[0, 0, -2e4], radius=5e3) + shape("sphere", radius=0.5),
    "default near_clip": EVEN + BALL + shape("rectangle", to_world=steps('<translate z="3.995"/>')),
    "clipping planes": EVEN + BALL + camera(near_clip=3.3, far_clip=5.0, principal_point_offset_x=0.2),
    "scaled clipping planes": EVEN + BALL + camera("orthographic", '<scale value="2"/>', near_clip=1.7, far_clip=3.0),
    "stretched sphere": EVEN + shape("sphere", to_world=steps('<scale value="0.7, 1.2, 0.5"/>')),
    "textured spot": WALL + emitter("spot", to_world=steps(AIMED), intensity=60.0, texture=IMAGE),
    "mirrored spot": WALL + emitter("spot", to_world=steps(MIRROR, AIMED), intensity=60.0, texture=IMAGE),
    "projector": WALL + emitter("projector", to_world=steps(AIMED), irradiance=IMAGE, scale=20.0, fov=30.0),
    "plain projector": WALL + emitter("projector", to_world=steps('<scale value="2"/>', AIMED), irradiance=(9, 3, 1)),
    "sunsky": BALL + emitter("sunsky", turbidity=6.5, albedo=(0.9, 0.1, 0.1), sun_aperture=1.0, hour=17.0),
    "tilted sunsky": BALL + emitter("sunsky", to_world=steps('<rotate x="1" angle="-50"/>'), sky_scale=3.0),
    "coarse envmap": BALL + emitter("envmap", filename="alpha.exr"),
    "rawconstant": EVEN + shape("rectangle", matte(texture("rawconstant", value=[0.8, 0.2, 0.1]))),
    "texture in d65": EVEN + shape("rectangle", matte(texture("d65", IMAGE))),
    "EXR with alpha": EVEN + shape("rectangle", matte(texture("bitmap", filename="alpha.exr"))),
    "spectral index": EVEN + shape("sphere", bsdf("conductor", eta='<spectrum value="400:4, 700:2"/>', k=0.0)),
    "flag for face normals": emitter("directional", direction=[-2, 0, -1]) + shape("serialized", filename="flat.bin"),
    "bumps on a cylinder": emitter("directional", direction=[0, -2, -1])
    + shape("cylinder", BUMPS, p0=[0, -1, 0], p1=[0, 1, 0], radius=0.6),
    "lamp with a cut-out": EVEN + WALL + shape("rectangle", LAMP, CUT_OUT),
    "lamp blended with null": EVEN + WALL + shape("rectangle", LAMP, bsdf("blendbsdf", RED, bsdf("null"), weight=0.5)),
    "constant heterogeneous medium": EVEN
    + shape(
        "cube", bsdf("null"), interior=medium("heterogeneous", sigma_t=volume("constvolume", value=2.0), albedo=0.2)
    ),
}


@pytest.fixture
def load_both(mi, mitsuba_file, tmp_path):
    texels = np.random.default_rng(0).integers(20, 250, (3, 5, 4), np.uint8)
    PIL.Image.fromarray(texels[..., :3]).save(tmp_path / "image.png")
    waves = 127 + 120 * np.sin(np.linspace(0, 2 * np.pi, 32))[:, None].repeat(32, axis=1)
    PIL.Image.fromarray(waves.astype(np.uint8)).save(tmp_path / "bumps.png")
    mi.Bitmap(texels / np.float32(255)).write(str(tmp_path / "alpha.exr"))
    (tmp_path / "flat.bin").write_bytes(packed(unpacked(SQUARE, flat=True)))

    def load(body, approximated=False):
        path = mitsuba_file(body)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore" if approximated else "error", ht.HittableWarning)
            return ht.load(path), mi.load_file(str(path))

    return load


@pytest.mark.parametrize("name", SCENES)
def test_the_image_is_mitsubas(mi, load_both, name):
    integrator = f'<integrator type="{"volpath" if "medium" in name else "path"}"/>'
    body = integrator + SCENES[name] + ("" if "<sensor" in SCENES[name] else camera())
    ours, theirs = load_both(body, approximated=name == "stretched sphere")
    images = ht.render(ours, samples=1024).rgb, np.array(mi.render(theirs, spp=1024))
    found, expected = (image.reshape(3, 4, 4, 4, 3).mean(axis=(1, 3)) for image in images)
    assert expected.mean() > 0.01
    np.testing.assert_allclose(found, expected, rtol=0.02, atol=0.01 * expected.mean())


def test_planes_that_cut_nothing_are_left_off_the_camera(load_both):
    behind = shape("sphere", center=[0, 0, 9])
    camera_ = load_both(EVEN + BALL + behind + camera())[0].camera
    assert camera_.near_clip is None and camera_.far_clip is None


@pytest.mark.parametrize(
    "properties",
    [
        {},
        {"year": 1987, "month": 12, "day": 24, "hour": 9.0, "minute": 20.0, "second": 50.0, "latitude": -33.9},
        {"month": 2, "day": 29, "year": 2024, "latitude": 52.5, "longitude": -113.4, "timezone": -7.0},
        {"to_world": steps('<rotate x="1" angle="-90"/><rotate y="1" angle="30"/>')},
        {"to_world": steps('<rotate x="1" angle="-90"/>'), "sun_direction": [0.3, 0.5, 0.6]},
    ],
)
def test_the_sun_stands_where_mitsubas_does(mi, load_both, properties):
    ours, theirs = load_both(emitter("sunsky", sky_scale=0.0, sun_aperture=0.1, **properties))
    sample, _ = theirs.emitters()[0].sample_direction(mi.Interaction3f(), (0.999, 0.5))
    toward = -np.array(ours.background.direction)
    # Mitsuba counts the days in float32, to a quarter of a day, which moves its sun by up to 0.13 degrees.
    assert np.degrees(np.linalg.norm(toward / np.linalg.norm(toward) - sample.d)) < 0.15


def test_the_old_dialects_sky_has_y_up_and_north_toward_minus_z(mitsuba_file):
    noon = {"month": 3, "day": 20, "hour": 12.0, "minute": 7.5, "latitude": 60.0, "longitude": 0.0, "timezone": 0.0}
    scene = ht.load(mitsuba_file(emitter("sky", **noon) + emitter("sun", **noon), version="0.6.0"))
    (sun,) = scene.lights
    np.testing.assert_allclose(sun.direction, (0, -0.5, -(0.75**0.5)), atol=0.005)  # at an equinox
    assert scene.up == "y" and max(scene.background.radiance(-Vec3(*sun.direction))) < 10
