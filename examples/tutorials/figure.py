"""A hydrogen orbital as isosurfaces, a volume and a slice. docs/tutorials/figure.md explains it."""

import numpy as np
from PIL import Image, ImageDraw

import hittable as ht

x, y, z = np.mgrid[-20:20:96j, -20:20:96j, -20:20:96j]  # in Bohr radii
r = np.sqrt(x * x + y * y + z * z)
psi = (3 * z * z - r * r) * np.exp(-r / 3)
psi /= psi.max()
box = {"min": (-20, -20, -20), "max": (20, 20, 20)}

positive = ht.Isosurface(psi, level=0.25, **box, material=ht.Plastic("firebrick", roughness=0.3))
negative = ht.Isosurface(-psi, level=0.25, **box, material=ht.Plastic("steelblue", roughness=0.3))
camera = ht.OrthographicCamera((50, -70, 35), look_at=(0, 0, 0), up=(0, 0, 1), height=54)


def draw(*things):
    return ht.render(ht.Scene(things, camera, up="z"), size=(300, 300), samples=64, transparent=True)


draw(positive, negative).save("figure_isosurfaces.png")

grid = ht.Grid(psi, **box)
colors = ht.ColorMap(grid, "RdBu_r", low=-0.8, high=0.8)
cloud = ht.Volume(density=ht.Grid(psi**2, **box, factor=3), albedo=0, emission=colors)
draw(ht.Box(**box, material=cloud)).save("figure_volume.png")

section = ht.Quad((-20, 0, -20), (40, 0, 0), (0, 0, 40), material=ht.Emissive(colors, two_sided=True))
tips = 23 * np.array([(1, 0, 0), (0, -1, 0), (0, 0, 1)])
axes = ht.Curve([[(0, 0, 0), tip] for tip in tips], radius=0.15, color="black")
scene = ht.Scene([section, negative, axes], camera, background=ht.Studio(), up="z")
ht.render(scene, size=(300, 300), samples=64, transparent=True).save("figure_slice.png")

with Image.open("figure_slice.png") as figure:
    for label, (column, row) in zip(["x", "-y", "z"], camera.project(1.1 * tips, figure.size), strict=True):
        ImageDraw.Draw(figure).text((column, row), label, fill="black", anchor="mm", font_size=16)
    figure.save("figure_labelled.png")
