import pickle

import pytest

import hittable as ht


def test_a_world_is_a_hittable_or_becomes_a_group():
    sphere, group = ht.Sphere(), ht.Group()
    assert ht.Scene(sphere).world is sphere
    assert ht.Scene(group).world is group
    assert list(ht.Scene(iter([sphere])).world) == [sphere]
    assert len(ht.Scene().world) == 0


def test_a_background_is_a_colour_a_background_or_none():
    sky = ht.Sky()
    given = [None, sky, 0, "red", [1, 2, 3]]
    assert [ht.Scene(background=value).background for value in given] == [None, sky, (0, 0, 0), (1, 0, 0), (1, 2, 3)]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("world", "part.obj", "world must be a hittable"),
        ("world", [1], "must be a hittable"),
        ("camera", (0, 0, 1), "camera must be a camera"),
        ("background", ht.Sky, r"such as Sky\(\)"),
        ("background", -1, "at least 0"),
        ("up", "Z", "did you mean 'z'"),
        ("settings", None, "settings must be a dict"),
    ],
)
def test_assignments_are_checked(name, value, message):
    with pytest.raises(ht.HittableError, match=message):
        setattr(ht.Scene(), name, value)


def test_a_mistyped_attribute_is_not_set_silently():
    with pytest.raises(AttributeError):
        ht.Scene().backround = "red"


def test_a_pickled_scene_prints_as_a_tree():
    scene = ht.Scene([ht.Sphere()], ht.OrthographicCamera((0, -3, 0), up=(0, 0, 1)), ht.Sky(), up="z")
    scene.settings["samples"] = 4
    assert repr(pickle.loads(pickle.dumps(scene))).splitlines() == [
        "Scene(up='z', samples=4)",
        "  camera: OrthographicCamera(position=(0, -3, 0), look_at=(0, 0, 0), up=(0, 0, 1), height=2)",
        "  background: Sky()",
        "  Group() of 1",
        "    Sphere(center=(0, 0, 0), radius=1)",
    ]
