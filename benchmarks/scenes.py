"""Scenes, each built twice. The caller has chosen Mitsuba's variant."""

import contextlib
import runpy
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import mitsuba as mi
import numpy as np

import hittable as ht
from benchmarks.meshes import rock, rocks

SIZE = 256
FILES = Path(__file__).resolve().parents[2] / "shared" / "data" / "mitsuba"
VERSUS = FILES.parents[1] / "versus"
SAMPLERS = "independent", "multijitter", "ldsampler"
FILM = {"type": "hdrfilm", "width": SIZE, "height": SIZE, "rfilter": {"type": "box"}}


class Pair(NamedTuple):
    ours: ht.Scene
    theirs: Any
    bounces: int
    sensor: dict

    def render_ours(self, samples, **settings):
        settings |= {"size": (SIZE, SIZE), "bounces": self.bounces, "filter": "box", "progress": False}
        return ht.render(self.ours, samples=samples, **settings).rgb

    def their_renderer(self, sampler):
        """Return a function of the samples and the seed."""
        sensor = mi.load_dict(self.sensor | {"type": "perspective", "film": FILM, "sampler": {"type": sampler}})
        return lambda samples, seed=0: np.array(mi.render(self.theirs, sensor=sensor, spp=samples, seed=seed))


def rgb(color):
    return {"type": "rgb", "value": [float(x) for x in color]}


def pair(world, parts, position, look_at, fov, bounces, **lighting):
    """Each renderer has its own default for Russian roulette."""
    pose = mi.ScalarTransform4f().look_at(position, look_at, [0, 1, 0])
    integrator = {"type": "path", "max_depth": bounces + 1, "rr_depth": 5}
    theirs = mi.load_dict({"type": "scene", "integrator": integrator} | parts)
    ours = ht.Scene(world, ht.Camera(position, look_at, fov=fov), **lighting)
    return Pair(ours, theirs, bounces, {"fov": fov, "to_world": pose})


def from_file(path):
    """With a square image of the file's vertical field of view, and a box filter."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ht.HittableWarning)
        ours = ht.load(path)
    theirs = mi.load_file(str(path))
    pose = mi.ScalarTransform4f(np.array(theirs.sensors()[0].world_transform().matrix).reshape(4, 4).tolist())
    return Pair(ours, theirs, ours.settings["bounces"], {"fov": ours.camera.fov, "to_world": pose})


def published(name):
    return from_file(FILES / name / "scene.xml")


def generated(name, *arguments):
    """Write one of the ordinary scenes that come with the data, and load it."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return from_file(Path(folder, runpy.run_path(VERSUS / "scenes.py")[name](*arguments)))


def cornell_box(triangles=0):
    """Mitsuba's own; with `triangles`, sixteen rocks stand in for the two blocks."""
    parts = {name: part for name, part in mi.cornell_box().items() if name not in ("type", "integrator", "sensor")}
    if triangles:
        del parts["small-box"], parts["large-box"]
    world = ht.Group()
    for part in [part for part in parts.values() if "bsdf" in part]:
        emission = part["emitter"]["radiance"]["value"] if "emitter" in part else 0
        albedo, matrix = parts[part["bsdf"]["id"]]["reflectance"]["value"], np.array(part["to_world"].matrix)
        u, v, _, center = matrix[:3].T
        if part["type"] == "cube":
            world.add(ht.Box((-1, -1, -1), (1, 1, 1), color=albedo).transformed(matrix))
        else:
            material = ht.Lambertian(albedo, emission=emission)
            world.add(ht.Quad(center - u - v, 2 * u, 2 * v, material=material))
    if triangles:
        vertices, faces = rocks(triangles)
        world.add(ht.Mesh(vertices, faces, color=parts["white"]["reflectance"]["value"]))
        parts["rocks"] = their_mesh(vertices, faces, parts["white"])
    return pair(world, parts, (0, 0, 3.9), (0, 0, 0), 39.3077, 7)


def their_mesh(vertices, faces, bsdf):
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(bsdf)
    mesh = mi.Mesh("mesh", len(vertices), len(faces), props=properties)
    arrays = mi.traverse(mesh)
    arrays["vertex_positions"], arrays["faces"] = vertices.ravel(), faces.ravel().astype(np.uint32)
    arrays.update()
    return mesh


def sphere_field():
    """The centre, radius, colour and kind (diffuse, mirror or glass) of 488 spheres."""
    random = np.random.default_rng(0)
    places = [((0, -1000, 0), 1000, 0), ((-4, 1, 0), 1, 0), ((4, 1, 0), 1, 1), ((0, 1, 0), 1, 2)]
    for x, z in np.mgrid[-11:11, -11:11].reshape(2, -1).T + 0.9 * random.random((484, 2)):
        places.append(((float(x), 0.2, float(z)), 0.2, random.choice(3, p=(0.8, 0.15, 0.05))))
    return [(center, radius, random.uniform(0.1, 0.9, 3), kind) for center, radius, kind in places]


def spheres():
    world, parts = ht.Group(), {"sky": {"type": "constant"}}
    for k, (center, radius, color, kind) in enumerate(sphere_field()):
        material, bsdf = (
            (ht.Lambertian(color), {"type": "diffuse", "reflectance": rgb(color)}),
            (ht.Metal(color), {"type": "conductor", "specular_reflectance": rgb(color)}),
            (ht.Dielectric(1.5), {"type": "dielectric", "int_ior": 1.5, "ext_ior": 1.0}),
        )[kind]
        world.add(ht.Sphere(center, radius, material=material))
        parts[f"sphere{k}"] = {"type": "sphere", "center": center, "radius": radius, "bsdf": bsdf}
    return pair(world, parts, (13, 2, 3), (0, 0, 0), 20, 50, background=1)


def veach_plates():
    """Four plates, each rougher than the last, that reflect area lights of equal power and unequal size."""
    world, parts, eye = ht.Group(), {}, np.array([0, 2, 15])
    for k, (x, radius) in enumerate(zip((-3.75, -1.25, 1.25, 3.75), (0.03, 0.1, 0.3, 0.9), strict=True)):
        radiance = np.full(3, 1 / radius**2)
        world.add(ht.Sphere((x, 0, 0), radius, material=ht.Emissive(radiance)))
        emitter, black = {"type": "area", "radiance": rgb(radiance)}, {"type": "diffuse", "reflectance": 0.0}
        parts[f"light{k}"] = {
            "type": "sphere",
            "center": [x, 0, 0],
            "radius": radius,
            "emitter": emitter,
            "bsdf": black,
        }
    plates = zip((-2.4, -3, -3.4, -3.7), (0.4, 1.7, 3, 4.3), (0.005, 0.02, 0.05, 0.1), strict=True)
    for k, (y, z, alpha) in enumerate(plates):
        center = np.array([0, y, z])
        normal = sum(v / np.linalg.norm(v) for v in (-center, eye - center))
        material = ht.Conductor(roughness=alpha**0.5, ior=0, extinction=1, specular_color=0.5, backface="black")
        bsdf = {"type": "roughconductor", "distribution": "ggx", "alpha": alpha, "specular_reflectance": rgb([0.5] * 3)}
        parts[f"plate{k}"] = add_rectangle(
            world, center, (4, 0, 0), 0.55 * np.cross(normal / np.linalg.norm(normal), (1, 0, 0)), material, bsdf
        )
    for name, center, v in (("floor", (0, -4.2, 0), (0, 0, -10)), ("wall", (0, 0, -2), (0, 10, 0))):
        parts[name] = add_rectangle(world, center, (10, 0, 0), v, ht.Lambertian(0.5), {"type": "diffuse"})
    return pair(world, parts, eye.tolist(), (0, -2, 2.5), 36, 2)


def add_rectangle(world, center, u, v, material, bsdf):
    """Add it to our world, and return Mitsuba's."""
    center, u, v = np.array([center, u, v], float)
    world.add(ht.Quad(center - u - v, 2 * u, 2 * v, material=material))
    matrix = np.vstack([np.column_stack([u, v, np.cross(u, v), center]), (0, 0, 0, 1)])
    return {"type": "rectangle", "to_world": mi.ScalarTransform4f(matrix.tolist()), "bsdf": bsdf}


def glossy_rock(environment):
    vertices, faces = rock(20_000)
    world = ht.Group([ht.Mesh(vertices, faces, material=ht.Conductor(roughness=0.4, ior=0, extinction=1))])
    parts = {
        "rock": their_mesh(vertices, faces, {"type": "roughconductor", "distribution": "ggx", "alpha": 0.16}),
        "floor": add_rectangle(world, (0, -1.1, 0), (4, 0, 0), (0, 0, -4), ht.Lambertian(0.5), {"type": "diffuse"}),
        "sky": {"type": "envmap", "filename": str(environment)},
    }
    return pair(world, parts, (3, 2, 4), (0, 0, 0), 32, 7, background=ht.Environment(environment))
