"""A bottle of liquid in window light. The sun shines through the pane, the bottle and the liquid."""

import hittable as ht

GLASS = ht.Dielectric(1.5)


def bottle_shape(radius, neck, bottom, top):
    body = ht.Cylinder((0, bottom, 0), (0, 0.17, 0), radius) | ht.Sphere((0, 0.17, 0), radius)
    return body | ht.Cylinder((0, 0.17, 0), (0, top, 0), neck)


def window():
    """A wall with an opening, a pane and two glazing bars."""
    parts = [(-2, 0, -0.62, 2), (0.12, 0, 2, 2), (-0.62, 0, 0.12, 0.3), (-0.62, 0.95, 0.12, 2)]
    parts += [(-0.44, 0.3, -0.42, 0.95), (-0.62, 0.8, 0.12, 0.82)]
    wall = [ht.Box((left, low, -0.62), (right, high, -0.6), color=0.75) for left, low, right, high in parts]
    return [*wall, ht.Box((-0.63, 0.29, -0.612), (0.13, 0.96, -0.608), material=GLASS)]


def scene():
    hollow = bottle_shape(0.04, 0.015, 0, 0.28) - bottle_shape(0.038, 0.013, 0.008, 0.29)
    bottle = hollow.with_material(ht.Dielectric(1.5, absorption=(120, 10, 90)))
    liquid = ht.Cylinder((0, 0.008, 0), (0, 0.11, 0), 0.038, material=ht.Dielectric(1.33, absorption=(0.5, 5, 30)))
    ball = ht.Sphere((0.17, 0.035, 0.03), 0.035, material=GLASS)
    camera = ht.Camera((-0.35, 0.45, 0.8), (0.06, 0.09, 0.08), fov=26)
    sun = ht.SunLight((0.3, -0.75, 0.8), irradiance=4, angle=0.53)
    return ht.Scene([ht.Plane(color=0.7), *window(), bottle, liquid, ball], camera, (0.12, 0.15, 0.22), sun)


if __name__ == "__main__":
    ht.render(scene(), size=(800, 600)).save("bottle.png")
