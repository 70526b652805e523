"""One sweep of a 64-beam lidar down a street, in map coordinates. Prints what it saw, and saves the scan."""

import numpy as np

import hittable as ht

SITE = np.array([500_000, 0, 4_000_000])  # far from zero, which costs no precision
RANGE = 100


def street():
    along = np.arange(-42, 43, 12)[:, None] * (1, 0, 0)
    trees, houses = along + np.array([0, 0, 6]), along + np.array([0, 0, -18])
    trunks = ht.Cylinder(trees, trees + np.array([0, 3, 0]), radius=0.2, color="saddlebrown")
    crowns = ht.Sphere(trees + np.array([0, 4, 0]), radius=2, color="forestgreen")
    car = ht.Box((0, 0.3, 0), (4.2, 0.9, 1.8)) | ht.Box((0.8, 0.9, 0.1), (3, 1.5, 1.7))
    parts = [
        ht.Plane(color=0.08, name="road"),
        ht.Box(along / 2, along / 2 + np.array([3, 0.002, 0.15]), color=0.8, name="markings"),
        ht.Box(houses, houses + np.array([9, 7, 9]), color="tan", name="houses"),
        ht.Group([trunks, crowns], name="trees"),
        car.translated((6, 0, -4)).named("car"),
        ht.Capsule((-5, 0.25, 3), (-5, 1.55, 3), radius=0.25, name="pedestrian"),
    ]
    return ht.Group(parts).translated(SITE)


def main():
    elevation, azimuth = np.radians(np.meshgrid(np.linspace(-24, 12, 64), np.arange(0, 360, 0.2), indexing="ij"))
    flat = np.cos(elevation)
    directions = np.stack([flat * np.cos(azimuth), np.sin(elevation), flat * np.sin(azimuth)], axis=-1)

    caster = ht.RayCaster(street())
    hits = caster.cast(SITE + np.array([0, 1.8, 0]), directions, t_max=RANGE)  # every array is 64 x 1800
    returned = np.isfinite(hits.t)
    # What a matte surface sends back, once the scanner has corrected for range.
    intensity = hits.albedo.mean(axis=-1) * -(hits.geometric_normal * directions).sum(axis=-1)

    print(f"{returned.sum():,} returns from {returned.size:,} pulses")
    for number, item in enumerate(caster.objects):
        ranges = hits.t[hits.object_id == number]
        print(f"{item.name:>12}: {len(ranges):6,} points, the nearest at {ranges.min():.2f} m")
    ht.save_points("lidar.ply", hits.point, colors=hits.albedo, intensity=intensity)  # or .las; misses are left out


if __name__ == "__main__":
    main()
