"""A flanged hub by CSG, with a quarter taken out. Each machined face has the material of the tool that made it."""

import numpy as np

import hittable as ht

PAINT = ht.Lambertian((0.04, 0.13, 0.32))
STEEL = ht.Metal((0.8, 0.8, 0.82), fuzz=0.25)
SECTION = ht.Lambertian((0.85, 0.3, 0.04))


def up(height):
    return np.array([0, height, 0])


def hub():
    flange = ht.Cylinder(up(0), up(12), radius=60)
    boss = ht.Cylinder(up(0), up(52), radius=28) & ht.Cone(up(0), up(52), radius_a=77, radius_b=25)
    fillet = ht.Cylinder(up(12), up(20), radius=36) - ht.Torus(center=up(20), major=36, minor=8)
    casting = ht.Union(flange, boss, fillet, material=PAINT)

    angles = np.radians(np.arange(0, 360, 45))
    bolts = 48 * np.column_stack([np.cos(angles), np.zeros(8), np.sin(angles)])
    tools = ht.Group(
        [
            ht.Cylinder(up(0), up(52), radius=15),  # the bore; ends that are level with a face leave no skin
            ht.Cone(up(48), up(52), radius_a=15, radius_b=19),
            ht.Torus(center=up(30), major=15, minor=3),  # an oil groove
            ht.Box((-19, 0, -4), (0, 52, 4)),  # the keyway
            ht.Cylinder(bolts, bolts + up(12), radius=4),  # eight holes in one array
            ht.Cylinder(bolts + up(8), bolts + up(12), radius=7),
        ],
        material=STEEL,
    )
    return casting - tools - ht.Box((0, -1, 0), (70, 60, 70), material=SECTION)


def scene():
    light = ht.Disk(center=(-40, 300, 240), normal=(40, -300, -240), radius=100, material=ht.Emissive(9))
    camera = ht.Camera(position=(130, 135, 175), look_at=(0, 12, 0), fov=25)
    return ht.Scene([hub(), ht.Plane(color="silver"), light], camera=camera, background=0.5)


if __name__ == "__main__":
    ht.render(scene(), size=(800, 600), samples=128).save("machined_part.png")
