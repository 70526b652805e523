"""A figure for a paper: the Lorenz attractor coloured by speed, with its shadow, on a transparent background."""

import numpy as np

import hittable as ht


def lorenz(steps=6000, dt=0.004):
    def velocity(x, y, z):
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    points = [np.array([-6.0, -7.0, 22.0])]
    for _ in range(steps):
        points.append(points[-1] + dt * velocity(*points[-1] + dt / 2 * velocity(*points[-1])))
    return np.array(points)


def scene():
    points = lorenz()
    speed = np.linalg.norm(np.gradient(points, axis=0), axis=1)
    curve = ht.Curve(points, 0.3, colors=ht.color_map(speed), material=ht.Plastic(ht.VertexColor(), roughness=0.4))
    ground = ht.Plane((0, 0, points[:, 2].min() - 0.3), normal=(0, 0, 1), material=ht.ShadowCatcher())
    camera = ht.Camera.framing(curve, azimuth=30, elevation=20, up="z", margin=0.03, fov=25)
    sun = ht.SunLight(direction=(0.15, 0.35, -1), irradiance=4, angle=12)
    return ht.Scene([curve, ground], camera, background=0.3, lights=sun, up="z")


if __name__ == "__main__":
    ht.render(scene(), size=(800, 600), noise=0.01, transparent=True).save("figure.png")
