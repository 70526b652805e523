"""A made-up CT scan of a chest, cut away: soft tissue as a volume, bone as an isosurface, and a flow as streamlines."""

import numpy as np

import hittable as ht

BOX = (-1, -1, -1), (1, 1, 1)


def scan(size=128):
    """An array in which air is 0, lung 0.1, soft tissue 0.3, the heart 0.5 and bone 1."""
    x, y, z = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j, -1 : 1 : size * 1j]

    def inside(distance):
        return np.clip(0.5 - distance * size / 4, 0, 1)

    def ellipsoid(center, radii):
        offsets = [(axis - c) / r for axis, c, r in zip((x, y, z), center, radii, strict=True)]
        return inside((np.sqrt(sum(offset**2 for offset in offsets)) - 1) * min(radii))

    around = np.hypot(x, z / 0.72) / (1 - 0.22 * (y + 0.3) ** 2)
    body = inside(np.maximum(around - 0.93, abs(y) - 0.93))
    lungs = ellipsoid((0.38, 0, 0), (0.3, 0.7, 0.36)) + ellipsoid((-0.38, 0, 0), (0.3, 0.7, 0.36))
    ribs = inside(
        np.maximum(np.hypot(around - 0.8, 0.7 * ((y + 0.2 * z) % 0.22 - 0.11)) - 0.035, abs(y + 0.2 * z) - 0.77)
    )
    spine = inside(np.maximum(np.hypot(x, z + 0.5) - 0.1 - 0.015 * np.cos(57 * y), abs(y) - 0.9))
    return np.maximum.reduce(
        [0.3 * body - 0.2 * lungs, 0.5 * ellipsoid((0, -0.3, 0.1), (0.24, 0.28, 0.22)), ribs, spine]
    )


def streamlines(count=14, steps=70):
    """Lines of a flow that rises from the heart and swirls outward, and the speed at each point."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    points = [np.column_stack([0.1 * np.cos(angles), np.full(count, -0.2), 0.1 * np.sin(angles)])]
    for _ in range(steps):
        x, y, z = points[-1].T
        spread = 1.6 * np.maximum(y, 0)
        points.append(points[-1] + 0.03 * np.column_stack([spread * x - 3 * z, 1.1 - y, spread * z + 3 * x]))
    lines = np.stack(points, axis=1) + np.array((0, 0, 0.1))
    return lines, np.linalg.norm(np.gradient(lines, axis=1), axis=2)


def scene():
    values = scan()
    grid = ht.Grid(values, *BOX)
    density = ht.ColorMap(grid, [(0, 0, 0), (0.3, 0.3, 0.3), (5, 5, 5), (40, 40, 40)], high=0.5)
    tissue = ht.Box(*BOX, material=ht.Volume(density, albedo=ht.ColorMap(grid, ["skyblue", "bisque", "red"], 0.1, 0.5)))
    bone = ht.Isosurface(values, 0.7, *BOX, material=ht.Plastic("ivory", roughness=0.4))
    body = ht.Group(
        [tissue - ht.Box((-0.45, -0.55, -0.2), (2, 2, 2)), bone - ht.Box((-0.2, -0.4, 0), (2, 2, 2), color="ivory")]
    )
    lines, speeds = streamlines()
    flow = ht.Curve(lines, radius=0.011, color=ht.color_map(speeds, "plasma"))
    camera = ht.Camera((2.2, 2.0, 4.2), (0, -0.05, 0), fov=28)
    sun = ht.SunLight((-0.3, -1, -0.8), irradiance=2.5, angle=10)
    return ht.Scene([body, flow, ht.Plane((0, -1.001, 0), color=0.25)], camera, background=0.5, lights=sun)


if __name__ == "__main__":
    ht.render(scene(), size=(600, 400)).save("scan.png")
