"""A molecule cut open: a buckyball with an argon atom caged in it. Each cut atom is capped in its own colour."""

import itertools

import numpy as np

import hittable as ht

GOLDEN = (1 + 5**0.5) / 2
BOND = 1.43  # ångströms


def buckyball():
    """The 60 corners of a truncated icosahedron."""
    seeds = np.array([(0, 1, 3 * GOLDEN), (1, 2 + GOLDEN, 2 * GOLDEN), (GOLDEN, 2, 2 * GOLDEN + 1)])
    signs = itertools.product((-1, 1), repeat=3)
    corners = [np.roll(seed * sign, turn) for seed, sign, turn in itertools.product(seeds, signs, range(3))]
    return np.unique(corners, axis=0) * BOND / 2


def scene():
    carbon = buckyball()
    first, second = np.nonzero(np.triu(np.linalg.norm(carbon[:, None] - carbon, axis=2) < 1.1 * BOND, 1))
    height = (carbon[:, 1:2] - carbon[:, 1].min()) / np.ptp(carbon[:, 1])
    colors = (1 - height) * (0.03, 0.12, 0.45) + height * (0.25, 0.7, 0.65)

    cage = ht.Group(
        [
            ht.Sphere(center=carbon, radius=0.62, material=ht.Plastic(colors, roughness=0.2)),
            ht.Cylinder(a=carbon[first], b=carbon[second], radius=0.2, color="whitesmoke"),
        ]
    )
    molecule = ht.Group([cage, ht.Sphere(radius=1.6, material=ht.Plastic("tomato", roughness=0.2))])
    cut = molecule.clipped(point=(0, 0, 1.1), normal=(0, 0.25, 1))

    floor = ht.Plane(point=(0, -4.09, 0), color="silver")
    light = ht.Disk(center=(-12, 20, 14), normal=(12, -20, -14), radius=6, material=ht.Emissive(14))
    camera = ht.Camera(position=(7, 6, 17), look_at=(0, -0.3, 0), fov=30)
    return ht.Scene([cut, floor, light], camera=camera, background=0.45)


if __name__ == "__main__":
    ht.render(scene(), size=(800, 600), samples=128).save("molecule.png")
