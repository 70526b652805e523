"""A carved wax candle, which glows with the light of its own flame by subsurface scattering."""

import numpy as np

import hittable as ht


def candle(size=96):
    """A twisted, fluted column with a hollow at its top, as the isosurface of an array."""
    x, y, z = np.ogrid[-1 : 1 : size * 1j, 0 : 2 : size * 1j, -1 : 1 : size * 1j]
    angle, radius = np.arctan2(z, x), np.hypot(x, z)
    side = 0.62 + 0.06 * np.cos(8 * angle + 5 * y) - radius
    rim = 1.72 + 0.07 * np.sin(angle + 1) + 0.03 * np.sin(3 * angle) - y
    hollow = np.hypot(radius, 0.7 * (y - 1.8)) - 0.44
    blended = -np.logaddexp.reduce([-30 * part for part in np.broadcast_arrays(side, rim, hollow)]) / 30
    wax = ht.Volume((7, 9, 13), albedo=(0.997, 0.975, 0.88))
    material = ht.Dielectric(1.45, roughness=0.35, inside=wax)
    return ht.Isosurface(blended, 0, (-1, 0, -1), (1, 2, 1), material=material)


def scene():
    wick = ht.Curve([(0, 1.15, 0), (0, 1.35, 0), (0.03, 1.47, 0)], radius=0.012, color=0.02)
    flame = ht.Sphere(radius=0.07, material=ht.Emissive((70, 40, 14))).scaled((1, 2.8, 1)).translated((0.02, 1.68, 0))
    table = ht.Plastic((0.2, 0.11, 0.06), roughness=0.35, bump_map=ht.Noise(scale=12), bump_height=0.003)
    camera = ht.Camera((0, 2.3, 5.5), (0, 0.9, 0), fov=26)
    window = ht.SunLight((1, -0.7, 0.4), irradiance=(0.7, 0.8, 1.1), angle=20)
    return ht.Scene([candle(), wick, flame, ht.Plane((0, -0.001, 0), material=table)], camera, 0.06, window)


if __name__ == "__main__":
    ht.render(scene(), size=(600, 400), samples=256).save("candle.png")
