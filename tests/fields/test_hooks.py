"""What the built-in classes use, a user's class can use with public names, and to the same effect."""

import math
from typing import Annotated

import numpy as np
import PIL.Image
import pytest
from pytest import approx

import hittable as ht
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import word_count
from hittable.kernel import Vec3, dot, length, reflect, unit
from hittable.materials.smoothness import takes_light


class Globe(ht.Shape):
    center: ht.Point = (0, 0, 0)
    radius: float = 1.0

    def bounds(self):
        return self.center - self.radius, self.center + self.radius

    def intersect(self, ray, t_min, t_max):
        middle = dot(ray.direction, self.center - ray.origin)
        gap = ray.at(middle) - self.center
        if dot(gap, gap) > self.radius**2:
            return math.inf
        half = math.sqrt(self.radius**2 - dot(gap, gap))
        t = middle - half if middle - half > t_min else middle + half
        return t if t > t_min else math.inf

    def normal_at(self, point):
        return unit(point - self.center)

    def contains(self, point):
        return length(point - self.center) <= self.radius


class Obscura(ht.BaseCamera):
    position: ht.Point = (0, 0, 4)

    def ray_through(self, x, y, aspect, u):
        return ht.Ray(self.position, unit(Vec3((x - 0.5) * aspect, 0.5 - y, -1)))


class Lacquer(ht.Material):
    blur: Annotated[ht.Scalar, ht.SPECIALIZED] = 0.0

    def scatter(self, ray, hit, u):
        return ht.Scatter(reflect(ray.direction, hit.normal), 0.5)

    def evaluate(self, ray, hit, direction):
        return 0.1 * self.blur, 0.0


def centre_pixel(shape, **scene):
    scene = ht.Scene(shape, ht.Camera((0, 0, 4), fov=10), **scene)
    return ht.render(scene, size=(9, 9), samples=4).rgb[4, 4]


def form_of(plugin):
    return Batch.of([plugin]).form


def test_post_init_checks_new_objects_and_rows():
    class Shell(Globe):
        inner: float = 0.5

        def __post_init__(self):
            if np.any(self.inner >= self.radius):
                raise ValueError("inner must be below radius")

    assert Shell(inner=[0.1, 0.2]).named("shells").name == "shells"
    for inner in (2, [0.5, 2]):
        with pytest.raises(ht.HittableError, match="Shell: inner must be below radius"):
            Shell(inner=inner)


def test_post_init_checks_changed_copies():
    class Grounded(Obscura):
        def __post_init__(self):
            if self.position.y != 0:
                raise ValueError("must stand on the ground")

    with pytest.raises(ValueError, match="Grounded: must stand"):
        Grounded().rigidly_moved(np.array([(1, 0, 0, 0), (0, 1, 0, 2), (0, 0, 1, 0), (0, 0, 0, 1.0)]))


def test_limits_keywords_and_pairs():
    class Weave(ht.Texture):
        count: Annotated[int, ht.Limits(1, 8), ht.KEYWORD_ONLY] = 2
        size: tuple[float, float] = 1

        def value_at(self, hit):
            return self.size[1] / self.count

    assert centre_pixel(ht.Sphere(material=ht.Emissive(Weave((9, 3), count=4)))) == approx(0.75)
    with pytest.raises(ValueError, match="Weave: count must be between 1 and 8, not 9"):
        Weave(count=9)
    with pytest.raises(ValueError, match="at most 1 by position"):
        Weave(1, 2)


def test_untextured_and_non_color_fields():
    class Flowing(Lacquer):
        flow: Annotated[ht.Color, ht.NON_COLOR] = 0
        absorption: Annotated[ht.Color, ht.UNTEXTURED] = 0

    assert Flowing(flow="#808080").flow == approx((128 / 255,) * 3)
    with pytest.raises(ValueError, match="absorption cannot be a texture"):
        Flowing(absorption=ht.Checker())


def test_a_specialized_field_is_compiled_in_at_its_default():
    class Redeclared(Lacquer):
        blur: ht.Scalar = 0.0

    for cls in (Lacquer, Redeclared):
        assert word_count(form_of(cls(0.5))) == word_count(form_of(cls())) + 1


def test_a_subclass_may_emit_or_be_transparent_by_default():
    class Ember(ht.Lambertian):
        emission = 5

    class Veil(ht.Lambertian):
        opacity = 0

    assert centre_pixel(ht.Sphere(material=Ember(0)), background=1) == approx(5)
    assert centre_pixel(ht.Sphere(material=Veil(0)), background=1) == approx(1)


def test_no_lights_are_sampled_for_a_purely_specular_material():
    class Polished(Lacquer):
        specular_when_zero = ("blur",)

    class Dusty(Polished):
        def evaluate(self, ray, hit, direction):
            return 0.1, 0.0

    sampled = [takes_light(form_of(each)) for each in (Polished(), Polished(0.5), Lacquer(), Dusty())]
    assert sampled == [False, True, True, True]
    lit = centre_pixel(ht.Sphere(material=Polished(0.5)), background=0, lights=[ht.PointLight((0, 0, 2))])
    assert lit == approx(0.05, rel=0.02)


@pytest.mark.parametrize("names", [("blurr",), "blur", ("tint",)])
def test_specular_when_zero_must_name_specialized_fields(names):
    with pytest.raises(ValueError, match="specular_when_zero must list SPECIALIZED fields"):

        class Wrong(Lacquer):
            tint: ht.Color = 1
            specular_when_zero = names


def test_a_support_function_keeps_bounds_tight():
    class Tight(Globe):
        def support_along(self, direction):
            return np.dot(self.center, direction) + self.radius * length(direction)

    class Padded(Tight):
        def bounds(self):
            return self.center - 2, self.center + 2

    def width(shape):
        return shape.rotated((0, 0, 1), 45).bounds()[1].x

    assert [width(Globe()), width(Tight()), width(Padded())] == approx([2**0.5, 1, 2 * 2**0.5])
    assert width(Tight([(0, 0, 0), (1, -1, 0)], [1, 2])) == approx(2 + 2**0.5)


def test_a_shape_says_why_it_is_not_solid():
    class Bubble(Globe):
        popped: bool = False

        def why_not_solid(self):
            return "has popped" if np.any(self.popped) else None

    assert (ht.Sphere(radius=2) - Bubble()).hit(ht.Ray((0, 0, 0), (1, 0, 0))).t == approx(1)
    with pytest.raises(ValueError, match=r"operands must be solids, but Bubble\(.*\) has popped"):
        ht.Sphere() - Bubble(popped=True)


def test_an_error_scale_prevents_self_intersection():
    class Sloppy(Globe):
        def intersect(self, ray, t_min, t_max):
            return super().intersect(ray, t_min, t_max) * 1.00005

    class Careful(Sloppy):
        intersection_error_scale = 200

    assert centre_pixel(Sloppy(color=0.5), background=1).max() < 0.1
    assert centre_pixel(Careful(color=0.5), background=1) == approx(0.5, rel=0.01)


class Swatch(ht.Texture):
    file: ht.ImageFile
    gamma: float = 2.0

    def value_at(self, hit):
        return self.file[0, 1, 0] ** self.gamma

    def as_non_color(self):
        return Swatch(self.file, gamma=1)


def test_an_image_field_takes_a_file_and_is_saved(tmp_path):
    PIL.Image.fromarray(np.array([[0, 51]], np.uint8)).save(tmp_path / "swatch.png")
    for source in (tmp_path / "swatch.png", np.array([[0, 51]], np.uint8), np.array([[0, 0.2]])):
        ht.save(ht.Scene(ht.Sphere(material=ht.Emissive(Swatch(source)))), tmp_path / "scene.xml")
        assert centre_pixel(ht.load(tmp_path / "scene.xml").world) == approx(0.04)


def test_a_texture_is_told_when_it_holds_data():
    swatch = Swatch([[0, 0.2]])
    material = ht.Plastic(swatch, roughness=ht.Checker(swatch))
    assert (material.albedo.gamma, material.roughness.even.gamma) == (2, 1)


def test_a_camera_projects_by_its_own_inverse():
    class Invertible(Obscura):
        def project_to_ndc(self, points, aspect):
            x, y, z = np.moveaxis(points - np.array(self.position), -1, 0)
            return 0.5 - x / z / aspect, 0.5 + y / z

    origins, directions = Invertible().rays((6, 4))
    assert Invertible().project(origins + directions, (6, 4))[3, 1] == approx((1, 3))
    with pytest.raises(ValueError, match="must define its own project_to_ndc"):
        Obscura().project((0, 0, 0), (6, 4))


def test_a_cameras_native_size_is_the_default_and_fixes_the_proportions():
    class Sensor(Obscura):
        def native_image_size(self):
            return 12, 8

    scene = ht.Scene(ht.Sphere(), Sensor())
    assert ht.render(scene, samples=1).rgb.shape == (8, 12, 3)
    with pytest.raises(ValueError, match="Sensor is calibrated for 12 x 8"):
        ht.render(scene, size=(8, 8))


def test_a_camera_chooses_what_depth_is_measured_along():
    class Radial(Obscura):
        def depth_axis(self):
            return None

    planar, radial = (
        ht.render(ht.Scene(ht.Plane(normal=(0, 0, 1)), camera), size=(2, 2), samples=1, passes=["depth"])["depth"]
        for camera in (Obscura(), Radial())
    )
    assert (planar[0, 0], radial[0, 0]) == approx((4, 4 * math.hypot(1, 0.25, 0.25)))


def test_a_camera_without_point_fields_can_follow_a_far_off_scene():
    class Railed(ht.BaseCamera):
        x: float

        def ray_through(self, x, y, aspect, u):
            return ht.Ray((self.x, 0, 4), (0, 0, -1))

        def rigidly_moved(self, motion):
            return Railed(self.x + motion[0, 3])

    # float32 would round the camera's x by 3, and the ray would miss.
    scene = ht.Scene(ht.Sphere((1e8 + 3, 0, 0), material=ht.Emissive(1)), Railed(1e8 + 3), background=0)
    assert ht.render(scene, size=(2, 2), samples=1).rgb == approx(1)
