"""Hundreds of small spheres around three large ones. Each material's spheres are one object, made from arrays."""

import numpy as np

import hittable as ht


def scene():
    random = np.random.default_rng(3)
    large = np.array([(-4, 1, 0), (0, 1, 0), (4, 1, 0)])
    x, z = np.mgrid[-11:11, -11:11].reshape(2, -1) + random.uniform(0, 0.6, (2, 484))
    centers = np.column_stack([x, np.full(484, 0.2), z])
    centers = centers[np.linalg.norm(centers[:, None] - large, axis=2).min(axis=1) > 1.25]
    matte, shiny, clear = np.split(random.permutation(centers), [370, 440])

    polish = ht.Metal(albedo=random.uniform(0.5, 1, (len(shiny), 3)), fuzz=random.uniform(0, 0.4, len(shiny)))
    world = [
        ht.Plane(color=(0.4, 0.35, 0.3)),
        ht.Sphere(matte, 0.2, color=random.random((len(matte), 3)) ** 2),
        ht.Sphere(shiny, 0.2, material=polish),
        ht.Sphere(clear, 0.2, material=ht.Dielectric(1.5)),
        ht.Sphere(large[0], color="sienna"),
        ht.Sphere(large[1], material=ht.Dielectric(1.5)),
        ht.Sphere(large[2], material=ht.Metal((0.7, 0.6, 0.5))),
    ]
    camera = ht.Camera(position=(13, 2, 3), look_at=(0, 0.35, 0), fov=22, aperture=0.1, focus_distance=10)
    sun = ht.SunLight(direction=(-1, -1.1, -2), irradiance=(3, 2.2, 1.2), angle=8)
    return ht.Scene(world, camera, background=ht.Sky(), lights=sun)


if __name__ == "__main__":
    ht.render(scene(), size=(800, 450), samples=128).save("cover.png")
