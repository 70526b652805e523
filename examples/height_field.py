"""A shape of your own that reads a `Table`: terrain, whose grid rays traverse cell by cell; and a texture for it."""

import math

import numpy as np

import hittable as ht
from hittable.kernel import Vec3, clamp, lerp, unit


class HeightField(ht.Shape):
    """The surface over a grid of heights, bilinear in each cell. Rows run along +Z and columns along +X."""

    heights: ht.Table
    corner: ht.Point = (0, 0, 0)
    spacing: float = 1.0

    @ht.derived
    def levels(self):  # runs once, on the host, so it may use NumPy
        return float(np.min(self.heights)), float(np.max(self.heights))

    def bounds(self):
        (rows, columns), (low, high) = self.heights.shape, self.levels
        far = Vec3((columns - 1) * self.spacing, high, (rows - 1) * self.spacing)
        return self.corner + Vec3(0, low, 0), self.corner + far

    def intersect(self, ray, t_min, t_max):
        rows, columns = self.heights.shape
        origin, direction = self.to_grid(ray.origin - self.corner), self.to_grid(ray.direction)
        t, end = min(t_min, 0.0), t_max
        lows, highs = (0, self.levels[0] - self.spacing, 0), (columns - 1, self.levels[1] + self.spacing, rows - 1)
        for start, step, low, high in zip(origin, direction, lows, highs, strict=True):
            if step != 0:
                t = max(t, ((low if step > 0 else high) - start) / step)
                end = min(end, ((high if step > 0 else low) - start) / step)
            elif not low <= start <= high:
                return math.inf
        if t >= end:
            return math.inf

        row, column = self.cell(origin + t * direction)
        was_above = self.clearance(row, column, origin + t * direction, direction)[0] > 0
        while t < end:
            next_column = (column + (direction.x > 0) - origin.x) / direction.x if direction.x != 0 else math.inf
            next_row = (row + (direction.z > 0) - origin.z) / direction.z if direction.z != 0 else math.inf
            span = min(next_column, next_row) - t
            c, b, a = self.clearance(row, column, origin + t * direction, direction)
            if (c > 0) != was_above and t > t_min:  # rounding put the crossing between two cells
                return t
            for s in roots(a, b, c):
                if 0 < s < span and t_min < t + s < end:
                    return t + s
            t, was_above = t + span, (a * span + b) * span + c > 0
            if next_column < next_row:
                column += 1 if direction.x > 0 else -1
            else:
                row += 1 if direction.z > 0 else -1
        return math.inf

    def normal_at(self, point):
        point = self.to_grid(point - self.corner)
        row, column = self.cell(point)
        along_x = self.clearance(row, column, point, Vec3(1, 0, 0))[1]
        along_z = self.clearance(row, column, point, Vec3(0, 0, 1))[1]
        return unit(Vec3(along_x, self.spacing, along_z))

    def to_grid(self, vector):
        return Vec3(vector.x / self.spacing, vector.y, vector.z / self.spacing)

    def cell(self, point):
        rows, columns = self.heights.shape
        return clamp(math.floor(point.z), 0, rows - 2), clamp(math.floor(point.x), 0, columns - 2)

    def clearance(self, row, column, point, direction):
        """c, b and a, where a ray from `point` is c + b s + a s^2 above the cell's surface."""
        h00, h01 = self.heights[row, column], self.heights[row, column + 1]
        h10, h11 = self.heights[row + 1, column], self.heights[row + 1, column + 1]
        u, v = point.x - column, point.z - row
        near, far = lerp(h00, h01, u), lerp(h10, h11, u)
        rise = lerp(h01 - h00, h11 - h10, v) * direction.x + (far - near) * direction.z
        return point.y - lerp(near, far, v), direction.y - rise, (h01 + h10 - h00 - h11) * direction.x * direction.z


def roots(a, b, c):
    """Those of a s^2 + b s + c, in order; infinite where there is none."""
    if b * b <= 4 * a * c:
        return math.inf, math.inf
    q = -(b + math.copysign(math.sqrt(b * b - 4 * a * c), b)) / 2
    one, other = c / q, q / a if a != 0 else math.inf
    return min(one, other), max(one, other)


def island(size=257):
    """Noise whose strength falls with its frequency, on a hill."""
    random = np.random.default_rng(4)
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(size), np.fft.fftfreq(size)))
    noise = np.fft.ifft2(np.fft.fft2(random.normal(size=(size, size))) / (frequency + 0.01) ** 2.3).real
    hill = np.exp(-3 * np.hypot(*np.meshgrid(*[np.linspace(-1, 1, size)] * 2)) ** 2)
    return hill * (1.3 + 0.35 * noise / noise.std()) - 0.35


class Terrain(ht.Texture):
    """Sand, forest and snow by height, and rock where it is steep."""

    def value_at(self, hit):
        height, flatness = hit.point.y, hit.normal.y
        color = lerp(Vec3(0.6, 0.5, 0.3), Vec3(0.05, 0.13, 0.03), clamp(20 * height - 0.8))
        color = lerp(color, Vec3(0.2, 0.16, 0.13), clamp(6 * (0.68 - flatness) + 3 * height - 0.8))
        return lerp(color, Vec3(0.8, 0.8, 0.85), clamp(8 * (height + flatness - 1.75)))


def scene():
    land = HeightField(island(), corner=(-5, 0, -5), spacing=10 / 256, color=Terrain())
    ripples = ht.Noise((0.42, 0.42, 1), (0.58, 0.58, 1), scale=7)
    sea = ht.Plane(material=ht.Plastic((0.005, 0.09, 0.14), roughness=0.1, ior=1.33, normal_map=ripples))
    sun = ht.SunLight(direction=(7, -3, -1.5), irradiance=(6, 4.8, 3.4), angle=2)
    camera = ht.Camera(position=(2, 3.3, 10), look_at=(0.1, 0.15, 0), fov=26.5)
    return ht.Scene([land, sea], camera, background=(0.3, 0.42, 0.65), lights=sun)


if __name__ == "__main__":
    ht.render(scene(), size=(800, 500), samples=64).save("height_field.png")
