"""A lidar scan, hours of sun and distances in a courtyard. docs/tutorials/lidar.md explains it."""

import numpy as np

import hittable as ht

buildings = ht.Group(  # in metres: x is east, y is north and z is up
    [
        ht.Box((-14, -14, 0), (6, -6, 9), color="tan", name="flats"),
        ht.Box((9, -4, 0), (15, 8, 6), color="indianred", name="house"),
        ht.Cylinder((-7, 7, 0), (-7, 7, 3), radius=0.3, color="saddlebrown", name="trunk"),
        ht.Sphere((-7, 7, 5), radius=2.5, color="forestgreen", name="crown"),
    ]
)
site = ht.Group([ht.Plane(normal=(0, 0, 1), color=0.3, name="ground"), buildings])
caster = ht.RayCaster(site)
camera = ht.Camera((-24, 46, 44), look_at=(0, 2, 0), up=(0, 0, 1), fov=33)


def show(world, file):
    ht.render(ht.Scene(world, camera, background=0.9, up="z"), size=(400, 280), samples=32).save(file)


elevation, azimuth = np.radians(np.meshgrid(np.linspace(-25, 25, 32), np.arange(0, 360, 0.5), indexing="ij"))
beams = np.dstack([np.cos(elevation) * np.sin(azimuth), np.cos(elevation) * np.cos(azimuth), np.sin(elevation)])
hits = caster.cast((0, 3, 2), beams, t_max=40)
returned = np.isfinite(hits.t)
print(f"{returned.sum()} returns, of which {(hits.name == 'house').sum()} are from the house")

intensity = hits.albedo.mean(axis=-1) * -(hits.geometric_normal * beams).sum(axis=-1)
ht.save_points("scan.ply", hits.point, intensity=intensity)
show(ht.Sphere(hits.point[returned], 0.1, color=ht.color_map(hits.t[returned], "turbo")), "lidar_scan.png")

latitude, declination = np.radians([48, 0])  # at an equinox
hour_angle = np.radians(15 * (np.arange(0, 24, 0.25) + 0.125 - 12))
east = -np.cos(declination) * np.sin(hour_angle)
north = np.cos(latitude) * np.sin(declination) - np.sin(latitude) * np.cos(declination) * np.cos(hour_angle)
up = np.sin(latitude) * np.sin(declination) + np.cos(latitude) * np.cos(declination) * np.cos(hour_angle)
to_sun = np.column_stack([east, north, up])[up > 0]

y, x = np.mgrid[19.9:-19.9:200j, -19.9:19.9:200j]  # north at the top, as in an image
points = np.dstack([x, y, np.zeros_like(x)])
hours = 0.25 * (~caster.occluded(points[:, :, None], to_sun)).sum(axis=-1)


def ground_map(colors):
    return ht.Quad((-20, -20, 0), (40, 0, 0), (0, 40, 0), material=ht.Emissive(ht.Bitmap(colors, wrap="clamp")))


show([buildings, ground_map(ht.color_map(hours, "inferno", low=0, high=12))], "lidar_sun_hours.png")

obstacles = ht.RayCaster(buildings)
clearance = obstacles.signed_distance(points + np.array([0, 0, 1.5]))
show([buildings, ground_map(ht.color_map(np.floor(clearance), "viridis", low=0, high=12))], "lidar_clearance.png")

near = obstacles.nearest((5, 0, 1.5))
print(near.name, near.distance, near.point)
