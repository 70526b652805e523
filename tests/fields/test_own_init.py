"""Classes with an `__init__` of their own, dataclasses, and fields that hold other objects."""

import copy
import dataclasses
import logging
import pickle
import threading

import numpy as np
import pytest
from measurements import probe

import hittable as ht
from hittable.kernel import Vec3


class Glow(ht.Material):
    def __init__(self, color, gain=1.0):
        self.color, self._gain = color, gain

    def emitted(self, ray, hit):
        return self.color * self._gain


@dataclasses.dataclass
class DataGlow(ht.Material):
    color: ht.Color
    gains: list = dataclasses.field(default_factory=lambda: [2.0, 0.25])

    def __post_init__(self):
        self.halved = self.color / 2

    def emitted(self, ray, hit):
        return self.halved * self.gains[0] * self.gains[1]


@dataclasses.dataclass(frozen=True, slots=True)
class FrozenGlow(ht.Material):
    color: Vec3 = (1, 2, 3)

    def emitted(self, ray, hit):
        return self.color * 2


class Brighter(Glow):
    def __init__(self, color):
        super().__init__(color, gain=3.0)


class Lamp(ht.Lambertian):
    def __init__(self, watts):
        super().__init__(0.0, emission=watts / 10)


class Point:
    def __init__(self, x, y, z):
        self.x, self.y, self.z = x, y, z


class Holder(ht.Texture):
    """Shows `read` of what it keeps."""

    def __init__(self, kept, read):
        self.kept, self.read = kept, read
        self.lock = threading.Lock()

    def value_at(self, hit):
        return self.read(self.kept, int(hit.t))


class ByKind(ht.Texture):
    def __init__(self, kind):
        self.kind = kind

    def value_at(self, hit):
        return 1.0 if self.kind == "gold" else 0.25


class Shifted(ht.Texture):
    def __init__(self, inner):
        self.inner = inner

    def value_at(self, hit):
        return self.inner.value_at(dataclasses.replace(hit, local_point=hit.local_point + Vec3(1, 0, 0)))


class OneOf(ht.Texture):
    def __init__(self, textures, shift):
        self.textures, self.shift = textures, shift

    def value_at(self, hit):
        chosen = self.textures[int(hit.t) + self.shift]
        return chosen.value_at(hit)


class Sum(ht.Material):
    parts: list[ht.Material]

    def emitted(self, ray, hit):
        return sum(part.emitted(ray, hit) for part in self.parts)


def scene_of(material):
    """The camera sees (0.5, 0.5, 0.5), from 2.5 away."""
    return ht.Scene(ht.Plane((0, 0.5, 0), material=material), probe((0.5, 3, 0.5), (0.5, 0, 0.5)), background=0)


def shown(material, **settings):
    return ht.render(scene_of(material), size=(2, 2), samples=1, **settings).rgb[0, 0]


CHECKS = ht.Checker(ht.Checker(0.125, 0.25), ht.Checker(0.5, 0.75))
MATERIALS = [
    (Glow((1, 2, 3), 2), (2, 4, 6)),
    (Glow("red"), (1, 0, 0)),
    (Glow(np.array([1.0, 2.0, 3.0])), (1, 2, 3)),
    (Glow(CHECKS), 0.125),
    (DataGlow((4, 8, 12)), (1, 2, 3)),
    (FrozenGlow(), (2, 4, 6)),
    (Brighter(0.5), 1.5),
    (Lamp(20), 2),
    (Glow(ByKind("gold")), 1),
    (Glow(ByKind("silver")), 0.25),
    (Glow(Shifted(CHECKS)), 0.75),
    (Glow(Shifted("blue")), (0, 0, 1)),
    *[(Glow(OneOf([CHECKS, ht.VertexColor(3), ByKind("tin")], k - 2)), x) for k, x in enumerate((0.125, 3, 0.25))],
    (Sum([Glow(CHECKS), ht.Emissive(2), Sum([Glow(1.0)])]), 3.125),
]
KEPT = [
    (np.arange(300.0).reshape(100, 3), lambda kept, k: kept[-k] + kept[k, 1], (301, 302, 303)),
    (np.array([[1, 2], [3, 4]]), lambda kept, k: (kept @ np.array([k, 1])).sum(), 14),
    (list(range(50)), lambda kept, k: kept[kept[k] + 1] ^ len(kept), 3 ^ 50),
    ([Vec3(k, 0, 1) for k in range(40)], lambda kept, k: kept[k] * 2, (4, 0, 2)),
    ({"a": 1.5, "b": (1, 2)}, lambda kept, k: kept["a"] + kept["b"][1], 3.5),
    (Point(1, 2, 3), lambda kept, k: kept, (1, 2, 3)),
    (np.arange(60.0).reshape(20, 3), lambda kept, k: np.linalg.norm(kept - Vec3(6, 7, 9 - k), axis=1).min(), 1),
    (None, lambda kept, k: k if kept is None else 0, 2),
]


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(("material", "expected"), MATERIALS + [(Glow(Holder(*x[:2])), x[2]) for x in KEPT])
def test_attributes_become_fields(material, expected, compiled):
    np.testing.assert_allclose(shown(material, compiled=compiled), np.broadcast_to(expected, 3), 1e-6)


@pytest.mark.parametrize(("material", "expected"), MATERIALS)
def test_they_are_saved_copied_and_pickled(material, expected, tmp_path):
    ht.save(scene_of(material), tmp_path / "scene.xml")
    loaded = next(iter(ht.load(tmp_path / "scene.xml").world)).material
    for each in (loaded, copy.deepcopy(material), pickle.loads(pickle.dumps(material))):
        if type(each) is type(material):  # another test's class may have the same name
            np.testing.assert_allclose(shown(each), np.broadcast_to(expected, 3), 1e-6)


def test_a_new_value_needs_no_compile(caplog):
    read = KEPT[0][1]
    shown(Glow(Holder(np.zeros((100, 3)), read), 2.0))
    with caplog.at_level(logging.DEBUG, "hittable"):
        assert shown(Glow(Holder(np.ones((100, 3)), read), 3.0)).tolist() == [6, 6, 6]
    assert not caplog.records


def test_an_object_is_immutable_and_has_its_own_copies():
    color = np.ones(3)
    material = Glow(color, opacity=0.5)
    color[0] = 9
    assert material.color.tolist() == [1, 1, 1] and material.opacity == 0.5
    assert repr(Glow("red", opacity=0.5)) == "Glow(color='red', opacity=0.5)"
    with pytest.raises(AttributeError, match="immutable"):
        material.color = 1


def test_a_checkpoint_notices_a_kept_value_or_function(tmp_path):
    def resumed(kept, read):
        return shown(Glow(Holder(kept, read)), checkpoint=tmp_path / "kept")

    resumed(*KEPT[5][:2])
    resumed(Point(1, 2, 3), KEPT[5][1])
    for other in [(Point(1, 2, 4), KEPT[5][1]), (Point(1, 2, 3), lambda kept, k: kept.x)]:
        with pytest.raises(ht.HittableError, match=r"another scene|other code"):
            resumed(*other)


def test_saving_keeps_a_moved_camera_and_refuses_what_init_would_not_repeat(tmp_path):
    @dataclasses.dataclass
    class DataCamera(ht.BaseCamera):
        position: ht.Point

        def ray_through(self, x, y, aspect):
            return ht.Ray(self.position, (0, 0, -1))

    class Shuffled(Glow):
        def __init__(self):
            super().__init__(tuple(np.random.default_rng().random(3)))

    motion = np.array([[1, 0, 0, 2], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1.0]])
    ht.save(ht.Scene(camera=DataCamera((0, 0, 5)).rigidly_moved(motion)), tmp_path / "a.xml")
    assert ht.load(tmp_path / "a.xml").camera.position == (2, 0, 5)
    with pytest.raises(ht.HittableError, match="another color each time"):
        ht.save(scene_of(Shuffled()), tmp_path / "b.xml")


def nested(depth):
    return Sum([nested(depth - 1)]) if depth else Glow(1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Glow(colour=1), "Glow: it takes no 'colour'; did you mean 'color'"),
        (lambda: Glow(), "Glow: missing a required argument: 'color'"),
        (lambda: ht.Mix("red", Glow(1)), "Mix: first must be a Material, not 'red'"),
        (lambda: Sum([ht.Lambertian(np.ones((2, 3)))]), "must be a single Lambertian, but has 2 rows"),
        (lambda: nested(9), "9 deep, and the limit is 64, 8 deep"),
        (lambda: shown(Glow(Holder(threading.Lock(), lambda kept, k: 1))), r"Holder\.kept is .*cannot hold"),
        (lambda: ht.Camera(defocus_angle=1), "did you mean 'aperture'"),
        (lambda: ht.render(ht.Sphere(), passes=["instance_id"]), "did you mean 'object_id'"),
        (lambda: ht.render(ht.Sphere(), spp=4), "render has no argument 'spp'; did you mean 'samples'"),
    ],
)
def test_messages_say_what_to_write(make, message):
    with pytest.raises(ht.HittableError, match=message):
        make()


def test_a_method_with_other_parameters_is_shown_the_right_ones():
    class Booklike(ht.Material):
        def scatter(self, ray, hit, attenuation, scattered):
            return None

    with pytest.raises(ht.HittableError, match=r"must be defined as scatter\(self, ray, hit, u\)\n.*test_own_init"):
        shown(Booklike())


def test_a_list_or_a_scene_serves_as_a_world(tmp_path):
    ball = ht.Sphere((0, 0, -3))
    for world in ([ball], ht.Scene(ball)):
        assert ht.RayCaster(world).cast([0, 0, 0], [0, 0, -1]).t == pytest.approx(2)
        assert ht.Camera.framing(world).look_at == (0, 0, -3)
        assert ht.Scene(world).world.bounds() == ball.bounds()
        assert ht.render(world, size=(4, 4), samples=1).alpha.any()
        ht.save(world, tmp_path / "world.xml")
        assert ht.load(tmp_path / "world.xml").world.bounds() == ball.bounds()
