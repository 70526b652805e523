"""Methods and fields of users' classes."""

import functools
import math
from typing import ClassVar, Literal

import numpy as np
import pytest
from compiler.harness import ROWS, N, X, Y, agree, cell, compiled

import hittable as ht
from hittable.kernel import Vec3, dot


class Wall(ht.Shape):
    """The plane at z = `depth()`."""

    offset: float = 1.0
    STEP: ClassVar[float] = 0.5

    def depth(self):
        return self.offset

    def bounds(self):
        return Vec3(-9, -9, -99), Vec3(9, 9, 99)

    def intersect(self, ray, t_min, t_max):
        t = (self.depth() - ray.origin.z) / ray.direction.z
        return t if t > t_min else math.inf

    def normal_at(self, point):
        return Vec3(0, 0, -1)

    def height(self, x, scale=2):
        return scale * x + self.depth() + self.STEP

    @property
    def doubled(self):
        return 2 * self.depth()

    @functools.cached_property
    def tripled(self):
        return 3 * self.offset

    @staticmethod
    def folded(x):
        return x if x > 0 else -2 * x

    @classmethod
    def stepped(cls, x):
        return x + cls.STEP


class Raised:
    def height(self, x, scale=2):
        return super().height(x, scale=scale) + 100


class Stairs(Raised, Wall):
    count: int = 2
    flipped: bool = False
    axis: Literal["x", "y"] = "x"
    corner: ht.Point = Vec3(0.0, 1.0, 2.0)
    STEP: ClassVar[float] = 0.25

    def depth(self):
        return super().depth() + self.count

    @ht.derived
    def reach(self):
        return dot(self.corner, self.corner) + self.offset, self.count + 1

    def height(self, x, scale=2):
        for _ in range(self.count):
            x += self.corner.x if self.axis == "x" else self.corner.y
        return super().height(-x if self.flipped else x, 4) + Wall.height(self, x) + self.__private()

    def __private(self):
        return type(self).STEP + self.__class__.STEP


class Terrain(Wall):
    heights: ht.Table = ht.Table([0.0])


def members(shape, x):
    return shape.height(x), shape.doubled, shape.tripled, shape.folded(x), shape.stepped(x), Wall.folded(x), shape.reach


@pytest.mark.parametrize("axis", ["x", "y"])
def test_methods_of_one_object(axis):
    agree(members, Stairs(1.5, 3, True, axis), X)


def test_methods_of_an_object_in_each_lane():
    agree(members, Stairs(Y, N, X > 0, corner=np.stack([Y, X, N], axis=1)), X)


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.uint8, np.uint16])
@pytest.mark.parametrize("offset", [1.0, np.ones(ROWS)], ids=["one", "many"])
def test_tables_clamp_their_indices(dtype, offset):
    def look_up(shape, x, n):
        table, total = shape.heights, 0
        for row in table:
            total += row[n, 0] - 200
        r, g, b = table[n, 1]
        return table[n, math.floor(x), 2], table[1][n][x], table[int(x * 1e12), 0, 0], len(table), total, r - g * b

    agree(look_up, Terrain(offset, np.arange(150, 210).reshape(4, 5, 3).astype(dtype)), X, N)


def test_an_object_that_is_a_constant():
    inner = Stairs(2.0)
    agree(lambda x: (inner.height(x), inner.doubled, inner.corner * x), X)


NOTEBOOK = """
class Near(Wall):
    def depth(self):
        return {}
"""


def depth_of(shape):
    return ht.RayCaster(shape).cast([(0, 0, 0)], [(0, 0, 1)]).t[0]


def test_a_class_without_source_that_is_redefined():
    old, new = (cell(NOTEBOOK.format(depth), Wall=Wall)["Near"]() for depth in (3.0, 4.0))
    assert [depth_of(old), depth_of(new), depth_of(old)] == [3.0, 4.0, 3.0]


def test_classes_made_by_one_function_keep_their_own_closures():
    def wall_at(depth):
        return type("Made", (Wall,), {"depth": lambda self: depth})()

    assert [depth_of(wall_at(5.0)), depth_of(wall_at(6.0))] == [5.0, 6.0]


def test_a_field_of_a_structure_is_not_hidden_by_a_method():
    from hittable.compiler.intrinsics.memory import layout
    from hittable.compiler.targets.kernels import kernel

    kind = layout(words="i4", whole="i4", part="i4", load="i4", store="i4", read="i4", write="i4")

    def total(first, _):
        row = first.cast(kind)[0]
        return row.words + row.whole + row.part + row.load + row.store + row.read + row.write

    assert kernel("total", total)(np.array([(1, 2, 4, 8, 16, 32, 64)], kind)) == 127


def test_literal_fields_choose_code_that_is_never_compiled_otherwise():
    def choose(shape, x):
        if shape.axis == "x":
            return x
        raise ValueError(f"no axis {shape.axis}")

    assert compiled(choose, Stairs(), X)[:, 0].tolist() == X.tolist()


class Swatch(ht.Texture):
    pixels: ht.Table

    def value_at(self, hit):
        row, column = hit.point.y * 4, hit.point.x * 4
        return self.pixels[row, column, -1], self.pixels[row, column, 1], self.pixels[row, column, 7]


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_a_table_shaped_like_an_image_clamps_its_channel(channels):
    pixels = np.random.default_rng(0).random((4, 4, channels))
    quad = ht.Quad((0, 0, 0), (1, 0, 0), (0, 1, 0), material=ht.Emissive(Swatch(pixels)))
    camera = ht.OrthographicCamera((0.5, 0.5, 1), (0.5, 0.5, 0), height=1)
    image = ht.render(ht.Scene(quad, camera, 0), size=(4, 4), samples=4, filter="box")
    np.testing.assert_allclose(image.rgb[::-1], pixels[..., np.clip([-1, 1, 7], 0, channels - 1)], rtol=1e-5)


def test_a_texture_that_divides_by_a_coordinate_of_the_normal_compiles_for_every_stage():
    class Slope(ht.Texture):
        def value_at(self, hit):
            return hit.normal.x / hit.normal.y

    floor = ht.Plane(normal=(1, 2, 0), material=ht.Lambertian(Slope()))
    scene = ht.Scene(floor, ht.Camera((1, 2, 0), (0, 0, 0)), 0, ht.SunLight((-1, -2, 0), np.pi))
    np.testing.assert_allclose(ht.render(scene, size=(2, 2), samples=1).rgb, 0.5, rtol=1e-5)
