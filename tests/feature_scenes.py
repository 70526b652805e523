"""Small scenes that between them hold every built-in class and every kind of acceleration structure."""

import meshes
import numpy as np
from sample_solids import Blob

import hittable as ht

EYE = ht.Camera((0, 3, 7), fov=45)


def row(materials):
    """Balls side by side, on a floor."""
    places = np.linspace(-3, 3, len(materials))
    return [
        ht.Plane((0, -0.5, 0)),
        *(ht.Sphere((x, 0, 0), 0.5, material=m) for x, m in zip(places, materials, strict=True)),
    ]


def shapes():
    """Every built-in shape, as an area light."""
    emitter = ht.Lambertian(0.5, emission=1)
    kinds = [
        ht.Box((-0.5, -0.5, -0.5), (0.5, 0.5, 0.5)),
        ht.Capsule((0, -0.3, 0), (0, 0.3, 0), 0.3),
        ht.Cone((0, -0.5, 0), (0, 0.5, 0), 0.5),
        ht.Cylinder((0, -0.5, 0), (0, 0.5, 0), 0.4),
        ht.Disk(radius=0.5),
        ht.Quad((-0.5, 0, 0), (1, 0, 0), (0, 1, 0)),
        ht.Sphere(radius=0.5),
        ht.Torus(major=0.4, minor=0.2),
        ht.Triangle((-0.5, 0, 0), (0.5, 0, 0), (0, 1, 0)),
        meshes.ball(1).scaled(0.5),
    ]
    # Staggered: with a sphere's centre in the plane of a quad, rounding would choose the basis that it is sampled in.
    places = [(1.3 * (k % 5 - 2), 0, k // 5 * 2 + 0.03 * k) for k in range(len(kinds))]
    area_lights = ht.Group([kind.translated(at) for kind, at in zip(kinds, places, strict=True)], material=emitter)
    return ht.Scene([area_lights, ht.Plane((0, -0.6, 0))], EYE)


def materials():
    smooth = [ht.Conductor("gold"), ht.Dielectric(absorption=0.5), ht.Mix(ht.Metal(fuzz=0.2), ht.Phong()), ht.Plastic()]
    rough = [ht.Conductor(roughness=0.4), ht.Dielectric(roughness=0.3), ht.Principled(transmission=0.5), ht.Emissive(2)]
    return ht.Scene(row(smooth + rough), EYE, ht.Studio())


def textures():
    """Textures, a normal map, an alpha test and an environment light."""
    random = np.random.default_rng(0)
    texels = random.random((5, 7, 3))
    vertices, faces = meshes.ball_arrays(2)
    colored = ht.Mesh(vertices, faces, vertices, vertices[:, :2], colors=abs(vertices), color=ht.VertexColor())
    bumpy = ht.Lambertian(ht.Noise(), normal_map=ht.Bitmap(0.5 + texels / 2))
    alpha_tested = ht.Lambertian(ht.Bitmap(texels), opacity=ht.Checker(0, 0.7, 0.2))
    return ht.Scene([*row([bumpy, alpha_tested]), colored], EYE, ht.Environment(random.random((4, 8, 3))))


def faces():
    """Faces that coincide, single-sided ones, and a camera in a solid."""
    glass, liquid, sea = ht.Dielectric(), ht.Dielectric(1.33, absorption=0.5), ht.Dielectric(1.1, absorption=0.05)
    touching = [ht.Box((-3, 0, 0), (-1, 1, 1), material=glass), ht.Box((-2.9, 1, 0.1), (-1.1, 2, 0.9), material=liquid)]
    flush = ht.Quad((0, 0, 2), (2, 0, 0), (0, 0, -2), material=ht.Emissive(3, opacity=0.5))
    roof = ht.Quad((0, 1.5, 1), (3, 0, 0), (0, 0, -2), material=ht.Lambertian(backface="cull"))
    return ht.Scene([*touching, flush, roof, ht.Plane(), ht.Box((-9, -1, -9), (9, 4, 9), material=sea)], EYE, 1)


def lights():
    lit_by = [ht.PointLight((0, 3, 0), 5), ht.SpotLight((2, 3, 1), intensity=9), ht.SunLight((1, -2, 0), angle=5)]
    return ht.Scene(row([ht.Lambertian(), ht.Phong(reflectivity=0.5), ht.Dielectric()]), EYE, ht.Sky(), lit_by)


def daylight():
    """The sky with its sun, lights that project textures, and a camera's clipping planes."""
    slide = ht.Bitmap(np.random.default_rng(0).random((5, 7, 3)))
    lit_by = [ht.Projector((-2, 3, 0), texture=slide, intensity=9), ht.SpotLight((2, 3, 1), intensity=9, texture=slide)]
    camera = ht.Camera((0, 3, 7), fov=45, near_clip=6, far_clip=12)
    return ht.Scene(row([ht.Lambertian(), ht.Conductor(roughness=0.4)]), camera, ht.Daylight(), lit_by)


def bvhs():
    """BVHs of spheres, boxes and triangles, and instances of them."""
    random = np.random.default_rng(0)
    balls = ht.Sphere(random.uniform(-2, 2, (300, 3)), 0.15, material=ht.Lambertian(random.random((300, 3))))
    boxes = ht.Box(corners := random.uniform(-2, 2, (60, 3)), corners + 0.2)
    clump = ht.Group([meshes.ball(3).scaled(0.3), ht.Sphere(random.uniform(-0.5, 0.5, (50, 3)), 0.1)])
    copies = [clump.rotated((0, 1, 0), 40 * k).translated((k - 2, 0, 3)) for k in range(5)]
    return ht.Scene([balls, boxes, meshes.ball(3), *copies], EYE, 1)


def csg():
    """CSG of a mesh, shapes and an implicit surface, and a BVH that is clipped by a plane."""
    random = np.random.default_rng(0)
    solid = (meshes.cube() - ht.Sphere(radius=1.3)) | (Blob((2, 0, 0)) & ht.Box((1, -1, -1), (3, 0.3, 1)))
    cloud = ht.Sphere(random.uniform(-1, 1, (100, 3)), 0.3).clipped((0, 0, 0), (0, 0, 1))
    return ht.Scene([solid, cloud.translated((-2.5, 0, 0))], EYE, 1)


def catcher():
    world = [ht.Plane((0, -1, 0), material=ht.ShadowCatcher()), ht.Sphere()]
    return ht.Scene(world, EYE, 0.5, ht.SunLight((1, -1, 0)))


def volumes():
    """Fog, a grid as a cut-away volume and as an isosurface, subsurface scattering, a curve and bumps."""
    grid = ht.Grid(np.random.default_rng(0).random((4, 5, 6)), factor=4)
    smoke = ht.Box((0, 0, 0), (1, 1, 1), material=ht.Volume(grid, ht.ColorMap(grid, high=4), 0.3))
    wax = ht.Sphere((-1.5, 0, 0), 0.7, material=ht.Dielectric(1.4, 0.3, inside=ht.Volume((1, 2, 3), 0.9)))
    lumps = ht.Isosurface(grid.values, material=ht.Lambertian(bump_map=ht.Noise())).translated((1.2, -1, 0))
    tube = ht.Curve([(-1, -1, 0), (0, -0.7, 0), (1, -1, 0)], 0.2, color=["red", "green", "blue"])
    world = [smoke.clipped((0, 0, 0.7), (0, 0, 1)), wax, lumps, tube]
    return ht.Scene(world, EYE, 0.5, ht.SunLight((1, -1, 0)), fog=ht.Volume(0.02))


def motion():
    """A light that turns, a mesh that deforms, and a moving mesh that is clipped."""
    turn, ball = ht.Sphere().rotated((0, 1, 1), 80).transform, meshes.ball(1, normals="smooth")
    lamp = ht.Sphere((0, 2, 1), 0.5, material=ht.Emissive(5)).moving(to=turn)
    dome = ball.moving(to=(0, 1, 0)).clipped((0, 0.5, 0), (0, 1, 0)).translated((2.5, 0, 0))
    return ht.Scene([lamp, ball.moving(vertices=ball.vertices * (1.5, 1, 0.5) - 1), dome], EYE, 0.5)


SCENES = [motion, shapes, materials, textures, faces, lights, daylight, bvhs, csg, catcher, volumes]
CAMERAS = [
    ht.Camera((0, 1, 5), aperture=0.3),
    ht.OrthographicCamera((0, 1, 5), height=4),
    ht.PanoramaCamera((0, 0, 2)),
    EYE.moving(to=ht.Camera((2, 3, 6), fov=30)),
    ht.CalibratedCamera(
        [[20, 0, 12], [0, 20, 8], [0, 0, 1]], np.eye(4) + 5 * np.eye(4, k=1) * [0, 0, 0, 1], (24, 16), [0.1] * 4
    ),
    ht.CalibratedCamera.looking_at(
        [[12, 0, 12], [0, 12, 8], [0, 0, 1]], (24, 16), (0, 2, 4), distortion=[0.01] * 4, model="fisheye"
    ),
]
