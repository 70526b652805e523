"""Whole images beside those of an independent renderer."""

import numpy as np
import pytest
from measurements import blocks
from scipy import stats

import hittable as ht

mi = pytest.importorskip("mitsuba", reason="Mitsuba is not installed")
mi.set_variant("scalar_rgb")

SIZE, RUNS = 16, 8


def rgb(value):
    return {"type": "rgb", "value": np.broadcast_to(value, 3).astype(float).tolist()}


def assert_alike(ours, parts, samples, tolerance, sampler="independent", bounces=7):
    """The means, and each block of four pixels square within the noise that independent runs show."""
    camera = ours.camera
    pose = mi.ScalarTransform4f().look_at(list(camera.position), list(camera.look_at), [0, 1, 0])
    film = {"type": "hdrfilm", "width": SIZE, "height": SIZE, "rfilter": {"type": "box"}}
    sensor = {"type": "perspective", "fov": camera.fov, "to_world": pose, "film": film}
    sensor["sampler"] = {"type": sampler, "sample_count": samples}
    theirs = mi.load_dict(
        {
            **parts,
            "type": "scene",
            "integrator": {"type": "path", "max_depth": bounces + 1, "block_size": 8},
            "sensor": sensor,
        },
        # Mitsuba 3.9.1 merges rectangles into a mesh with no bounds, and shadow rays to its sky then end too soon.
        optimize=False,
    )
    settings = {"size": (SIZE, SIZE), "samples": 4 * samples, "bounces": bounces, "filter": "box"}
    a = np.array([blocks(ht.render(ours, seed=k, **settings).rgb).mean(axis=2) for k in range(RUNS)])
    b = np.array([blocks(np.array(mi.render(theirs, spp=samples, seed=k))).mean(axis=2) for k in range(RUNS)])
    assert a.mean() == pytest.approx(b.mean(), rel=tolerance)
    error = np.sqrt((a.var(axis=0, ddof=1) + b.var(axis=0, ddof=1)) / RUNS)
    limit = stats.t.isf(0.01 / 2 / (16 * 25), RUNS - 1)  # over all blocks of all the images here
    assert (abs(a.mean(axis=0) - b.mean(axis=0)) <= limit * error + 1e-6).all()


def test_the_cornell_box():
    parts, world = mi.cornell_box(), ht.Group()
    for part in [part for part in parts.values() if isinstance(part, dict) and "bsdf" in part]:
        emission = part["emitter"]["radiance"]["value"] if "emitter" in part else 0
        material = ht.Lambertian(parts[part["bsdf"]["id"]]["reflectance"]["value"], emission=emission, backface="black")
        shape = (
            ht.Box((-1, -1, -1), (1, 1, 1)) if part["type"] == "cube" else ht.Quad((-1, -1, 0), (2, 0, 0), (0, 2, 0))
        )
        world.add(shape.with_material(material).transformed(np.array(part["to_world"].matrix)))
    assert_alike(
        ht.Scene(world, ht.Camera((0, 0, 3.9), fov=39.3077)), parts, 1024, 0.005, "multijitter"
    )  # for the edge of the light


def test_a_room_that_the_sky_lights_through_a_window():
    x, y, z = np.identity(3)
    walls = [(-3 * x, 1.5 * y, 3 * z)]
    for side in (-1, 1):
        walls += [(1.5 * side * y, 3 * x, 3 * z), (3 * side * z, 3 * x, 1.5 * y)]
        walls += [(3 * x + side * y, 3 * z, 0.5 * y), (3 * x + 2.25 * side * z, 0.75 * z, 0.5 * y)]
    bsdf = {"type": "twosided", "bsdf": {"type": "diffuse", "reflectance": rgb(0.7)}}
    world, parts = ht.Group(), {"sky": {"type": "constant", "radiance": rgb(20)}}
    for k, (center, u, v) in enumerate(walls):
        world.add(ht.Quad(center - u - v, 2 * u, 2 * v, material=ht.Lambertian(0.7)))
        matrix = np.vstack([np.column_stack([u, v, np.cross(u, v), center]), (0, 0, 0, 1)])
        parts[f"wall{k}"] = {"type": "rectangle", "to_world": mi.ScalarTransform4f(matrix.tolist()), "bsdf": bsdf}
    assert_alike(ht.Scene(world, ht.Camera((-2, 0.1, 2.8), (0.5, -0.5, -2), fov=65), 20), parts, 256, 0.02)


COPPER = {"ior": (0.2, 0.92, 1.1), "extinction": (3.9, 2.45, 2.14)}
THEIR_COPPER = {"eta": rgb(COPPER["ior"]), "k": rgb(COPPER["extinction"])}
THEIR_GLASS = {"int_ior": 1.5, "ext_ior": 1.0}
ROUGH = {"distribution": "ggx", "alpha": 0.25}
MATERIALS = {
    "diffuse": (ht.Lambertian(0.6), {"reflectance": rgb(0.6)}),
    "conductor": (ht.Conductor(**COPPER), THEIR_COPPER),
    "roughconductor": (ht.Conductor(roughness=0.5, **COPPER), THEIR_COPPER | ROUGH),
    "dielectric": (ht.Dielectric(1.5), THEIR_GLASS),
    "roughdielectric": (ht.Dielectric(1.5, 0.5), THEIR_GLASS | ROUGH),
    "plastic": (ht.Plastic(0.4, 0, ior=1.5), THEIR_GLASS | {"diffuse_reflectance": rgb(0.4)}),
    "roughplastic": (ht.Plastic(0.4, 0.5, ior=1.5), THEIR_GLASS | ROUGH | {"diffuse_reflectance": rgb(0.4)}),
}


def area_light():
    light = {"type": "sphere", "center": [3, 5, 1], "radius": 2.5, "emitter": {"type": "area", "radiance": rgb(4)}}
    light["bsdf"] = {"type": "diffuse", "reflectance": rgb(0)}
    return [ht.Sphere((3, 5, 1), 2.5, material=ht.Emissive(4))], {}, light


def point_light():
    return (
        [],
        {"lights": [ht.PointLight((2, 4, 2), 40)]},
        {"type": "point", "position": [2, 4, 2], "intensity": rgb(40)},
    )


def environment_light():
    # Many rows, since Mitsuba puts the first row's centre at the pole, where we put its top edge.
    pixels = (np.random.default_rng(0).random((8, 16, 3)) ** 4 * 4).astype(np.float32).repeat(128, axis=0)
    return [], {"background": ht.Environment(pixels)}, {"type": "envmap", "bitmap": mi.Bitmap(pixels)}


@pytest.mark.parametrize("light", [area_light, point_light, environment_light])
@pytest.mark.parametrize("name", MATERIALS)
def test_a_ball_on_a_floor(name, light):
    (material, bsdf), (lights, lighting, emitter) = MATERIALS[name], light()
    world = [ht.Sphere((0, 1.01, 0), material=material), ht.Disk((0, 0, 0), (0, 1, 0), 3, color=0.5), *lights]
    parts = {
        "ball": {"type": "sphere", "center": [0, 1.01, 0], "bsdf": {"type": name, **bsdf}},
        "floor": {"type": "disk", "to_world": mi.ScalarTransform4f().rotate([1, 0, 0], -90).scale(3)},
        "light": emitter,
    }
    samples = 4096 if (name, light) == ("roughdielectric", point_light) else 256  # its caustic is noisy
    # Mitsuba's `path` finds no caustic of a point light. The photon map's tests compare those with its `ptracer`.
    bounces = 1 if light is point_light and name in ("conductor", "dielectric", "plastic") else 7
    scene = ht.Scene(world, ht.Camera((0, 3, 5), (0, 0.9, 0), fov=24), **lighting)
    assert_alike(scene, parts, samples, 0.01, bounces=bounces)
