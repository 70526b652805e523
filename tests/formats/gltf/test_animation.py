"""Animations, against the formulas of the glTF specification."""

import json
import math
import struct

import numpy as np
import pytest
from model_files import FOUR_COLORS, SQUARE, Gltf, saved, triangles
from numpy.testing import assert_allclose
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation, Slerp

import hittable as ht
from hittable.formats.load import load_playback

LIGHT = {"KHR_lights_punctual": {"light": 0}}


def about_z(degrees):
    return Rotation.from_euler("z", degrees, degrees=True).as_quat()


def transform(scene):
    return next(iter(scene.world)).transform


class Sample:
    """A .glb file as the specification reads it, by way of SciPy."""

    def __init__(self, path):
        contents = path.read_bytes()
        (size,) = struct.unpack_from("<I", contents, 12)
        self.path, self.root, self._buffer = path, json.loads(contents[20 : 20 + size]), contents[28 + size :]

    def array(self, number):
        accessor = self.root["accessors"][number]
        view = self.root["bufferViews"][accessor["bufferView"]]
        dtype = np.dtype({5123: "<u2", 5126: "<f4"}[accessor["componentType"]])
        width = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}[accessor["type"]]
        start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        strides = view.get("byteStride", width * dtype.itemsize), dtype.itemsize
        return np.ndarray((accessor["count"], width), dtype, self._buffer, start, strides).astype(float)

    def _value(self, sampler, path, time):
        times, keys = self.array(sampler["input"])[:, 0], self.array(sampler["output"])
        time, kind = np.clip(time, times[0], times[-1]), sampler.get("interpolation", "LINEAR")
        first = np.flatnonzero(times <= time)[-1]
        if kind == "CUBICSPLINE":
            first = min(first, len(times) - 2)
            arriving, values, leaving = (keys[part::3][first : first + 2] for part in range(3))
            return CubicHermiteSpline(times[first : first + 2], values, [leaving[0], arriving[1]])(time)
        if kind == "STEP":
            return keys[first]
        if path == "rotation":
            return Slerp(times, Rotation.from_quat(keys))(time).as_quat()
        return [np.interp(time, times, column) for column in keys.T]

    def matrix(self, number, animation, time):
        """A node's world matrix."""
        node, played = dict(self.root["nodes"][number]), self.root["animations"][animation]
        for channel in (channel for channel in played["channels"] if channel["target"]["node"] == number):
            path = channel["target"]["path"]
            node[path] = self._value(played["samplers"][channel["sampler"]], path, time)
        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix() * node.get("scale", 1)
        matrix[:3, 3] = node.get("translation", 0)
        matrix = np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else matrix
        parents = [k for k, other in enumerate(self.root["nodes"]) if number in other.get("children", ())]
        return self.matrix(parents[0], animation, time) @ matrix if parents else matrix


@pytest.mark.parametrize("animation", range(9))
def test_each_interpolation_of_each_property_in_the_sample(data, animation):
    sample = Sample(data / "gltf/InterpolationTest/InterpolationTest.glb")
    played = sample.root["animations"][animation]
    number, found = played["channels"][0]["target"]["node"], []
    for time in (-1, 0.1, 0.4, 0.55, 1.0, 1.4, 99):
        world = ht.load(sample.path, time=time, animation=played["name"]).world
        (instance,) = (member for member in world if member.name == sample.root["nodes"][number]["name"])
        assert_allclose(instance.transform, sample.matrix(number, animation, time), atol=1e-5)
        found.append(instance.transform)
    assert np.ptp(found, axis=0).max() > 0.4


@pytest.mark.parametrize("time", [0.3, 1.0, 1.77])
def test_the_rigged_sample_follows_its_joints(data, time):
    sample = Sample(data / "gltf/RiggedSimple/RiggedSimple.glb")
    skin, primitive = sample.root["skins"][0], sample.root["meshes"][0]["primitives"][0]
    unbind = sample.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
    joints = np.array([sample.matrix(joint, 0, time) for joint in skin["joints"]]) @ unbind
    rest, numbers, weights = (sample.array(primitive["attributes"][x]) for x in ("POSITION", "JOINTS_0", "WEIGHTS_0"))
    posed = np.einsum("vk,vkij,vj->vi", weights, joints[numbers.astype(int)], np.insert(rest, 3, 1, axis=1))[:, :3]
    expected = posed[sample.array(primitive["indices"]).astype(int).reshape(-1, 3)]
    assert_allclose(triangles(ht.load(sample.path, time=time).world), expected, atol=1e-4)
    assert np.abs(expected - triangles(ht.load(sample.path).world)).max() > 0.2


@pytest.mark.parametrize(("time", "weights"), [(0, (0, 0)), (0.5, (0, 0.5)), (1.25, (0.25, 1)), (3, (1, 0))])
def test_the_morph_sample_follows_its_weights(data, time, weights):
    tip = np.add((0.5, 0.5, 0), np.dot(weights, [(-1, 1, 0), (1, 1, 0)]))
    world = ht.load(data / "gltf/SimpleMorph/SimpleMorph.gltf", time=time).world
    assert_allclose(triangles(world), [[(0, 0, 0), (1, 0, 0), tip]], atol=1e-6)


def test_a_rotation_turns_steadily_the_short_way(tmp_path):
    gltf = Gltf()
    gltf.animate("rotation", [1, 3], [about_z(10), -about_z(170)])
    assert_allclose(
        transform(gltf.load(tmp_path, time=1.5))[:2, 0],
        (math.cos(math.radians(50)), math.sin(math.radians(50))),
        atol=1e-6,
    )


def test_the_tangents_of_a_spline_are_per_second(tmp_path):
    """They are those of t cubed, which a cubic must then follow."""
    gltf = Gltf()
    gltf.animate("translation", [1, 3], np.outer([99, 1, 3, 27, 27, 99], (1, 0, 0)), "CUBICSPLINE")
    assert [transform(gltf.load(tmp_path, time=t))[0, 3] for t in (0, 1.5, 2, 4)] == pytest.approx([1, 3.375, 8, 27])


def test_a_spline_of_weights_lists_each_part_for_all_targets(tmp_path):
    gltf = Gltf()
    gltf.primitive["targets"] = [{"POSITION": gltf.accessor([axis] * 4)} for axis in ((1, 0, 0), (0, 1, 0))]
    gltf.animate("weights", [0, 2], [9, 9, 0, 1, 0, -1, 4, -1, 4, -1, 9, 9], "CUBICSPLINE")  # t squared, and 1 - t
    assert_allclose(gltf.load(tmp_path, time=0.5).world.bounds()[0], (0.25, 0.5, 0), atol=1e-6)


def test_a_step_comes_at_the_time_that_was_meant(tmp_path):
    gltf = Gltf()
    gltf.animate("translation", [0, 0.1, 0.2], np.outer([0, 1, 2], (1, 0, 0)), "STEP")  # float32 rounds 0.1 up
    assert [transform(gltf.load(tmp_path, time=t))[0, 3] for t in (0.099, 0.1, 0.199, 0.2)] == [0, 1, 1, 2]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16"])
def test_outputs_may_be_normalised_integers(tmp_path, dtype):
    gltf, one = Gltf(), np.iinfo(dtype).max
    gltf.primitive["targets"] = [{"POSITION": gltf.accessor([(0, 0, 8)] * 4)}]
    gltf.animate("rotation", [0, 1], [(0, 0, 0, one), (0, 0, one, 0)], dtype=dtype)
    gltf.animate("weights", [0, 1], [0, one], dtype=dtype)
    assert_allclose(gltf.load(tmp_path, time=0.5).world.bounds(), [(-1, 0, 4), (0, 1, 4)], atol=1e-6)


def test_a_node_keeps_what_is_not_animated_even_in_a_matrix(tmp_path):
    turned = [[0, -3, 0, 1], [2, 0, 0, 1], [0, 0, 4, 1], [0, 0, 0, 1]]
    for node in ({"matrix": np.ravel(turned, "F").tolist()}, {"rotation": [*about_z(90)], "scale": [2, 3, 4]}):
        gltf = Gltf()
        gltf["nodes"][0].update(node)
        gltf.animate("translation", [0], [(5, 6, 7)])
        assert_allclose(
            transform(gltf.load(tmp_path, time=1))[:3].T, [*np.transpose(turned)[:3, :3], (5, 6, 7)], atol=1e-6
        )
        gltf.animate("rotation", [0], [about_z(180)])
        assert_allclose(transform(gltf.load(tmp_path, time=1))[:3, :3], np.diag([-2, -3, 4]), atol=1e-6)


def with_a_bulb(intensity=1000):
    gltf = Gltf({"doubleSided": True, "pbrMetallicRoughness": {"metallicFactor": 0}})
    gltf["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "point", "intensity": intensity}]}}
    return gltf


def test_cameras_and_lights_follow_their_parents_and_the_exposure_holds(tmp_path):
    gltf = with_a_bulb()
    camera = gltf.add("cameras", {"type": "perspective", "perspective": {"yfov": 1}})
    gltf.node(children=[gltf.add("nodes", {"camera": camera, "extensions": LIGHT, "translation": [0, 0, 1]})])
    gltf.animate("translation", [0, 2], [(0, 0, 0), (1, 0, 4)], node=2)
    near, far = (gltf.load(tmp_path, time=time) for time in (0, 1))
    assert (near.camera.position, far.camera.position) == ((0, 0, 1), (0.5, 0, 3))
    assert (near.lights[0].position, far.lights[0].position) == ((0, 0, 1), (0.5, 0, 3))
    assert near.lights[0].intensity == far.lights[0].intensity
    assert far.lights[0].intensity.x / 3**2 == pytest.approx(math.pi, rel=0.15)  # as it is half way through


@pytest.mark.parametrize(("heights", "background"), [((1, 1, -1), type(None)), ((-1, -1, 1), ht.Studio)])
def test_the_default_lighting_is_that_which_most_of_the_animation_needs(tmp_path, heights, background):
    gltf = with_a_bulb()
    gltf.node(extensions=LIGHT)
    gltf.animate("translation", [0, 1, 2, 3], [(0.5, 0.5, z) for z in (*heights, heights[-1])], "STEP", node=1)
    assert [type(gltf.load(tmp_path, time=time).background) for time in (0, 3)] == [background] * 2


def test_what_every_pose_skips_gives_one_warning(tmp_path):
    gltf = with_a_bulb()
    gltf["extensions"]["KHR_lights_punctual"]["lights"][0]["range"] = 9
    gltf.node(extensions=LIGHT)
    gltf.animate("translation", [0, 1], [(0, 0, 1), (0, 0, 2)], node=1)
    with pytest.warns(ht.HittableWarning, match="range") as caught:
        gltf.load(tmp_path, time=0.5)
    assert len(caught) == 1


def test_a_model_may_be_scaled_away(tmp_path):
    gltf = Gltf()
    gltf.animate("scale", [0, 1], [(0, 0, 0), (1, 1, 1)])
    assert [len(gltf.load(tmp_path, time=time).world) for time in (0, 0.5)] == [0, 1]


def two_animations():
    gltf = Gltf()
    gltf.animate("translation", [0, 1], [(1, 0, 0), (3, 0, 0)], name="Walk")
    gltf.animate("scale", [0, 1], [(2, 2, 2), (4, 4, 4)], name="0 gro\u0308ßer")
    return gltf


@pytest.mark.parametrize(
    ("options", "right"),
    [
        ({}, 1),
        ({"time": 0.5}, 3),
        ({"animation": "Walk"}, 2),
        ({"animation": "0 größer", "time": 1}, 4),
        ({"animation": np.int64(1)}, 2),
        ({"animation": "1", "time": 0.5}, 3),
        ({"animation": "all", "time": 1}, 7),
    ],
)
def test_an_animation_is_chosen_by_name_or_number(tmp_path, options, right):
    assert two_animations().load(tmp_path, **options).world.bounds()[1].x == right


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"animation": "walk"},
            r"model\.glb: there is no animation 'walk' among its 0 'Walk', 1 .*did you mean 'Walk'",
        ),
        ({"animation": 2}, "there is no animation 2"),
        ({"animation": -1}, "there is no animation -1"),
        ({"animation": 1.0}, "animation must be a name or a whole number"),
        ({"time": math.nan}, "time must be"),
        ({"time": "soon"}, "time must be"),
        ({"time": 1, "define": {"a": "b"}}, "only a Mitsuba scene"),
    ],
)
def test_a_bad_choice_is_refused(tmp_path, options, message):
    with pytest.raises(ht.HittableError, match=message):
        two_animations().load(tmp_path, **options)


def test_a_time_needs_an_animation(tmp_path):
    with pytest.raises(ht.HittableError, match=r"model\.glb: it has no animations"):
        Gltf().load(tmp_path, time=1)
    with pytest.raises(ht.HittableError, match="only a glTF file has animations"):
        ht.load(saved(tmp_path / "a.obj", "v 0 0 0"), time=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("scale", [1, 0], [(2, 2, 2)] * 2), "in rising order"),
        (("scale", [0, 1], [(2, 2, 2)] * 3), "has 3 elements, but its 2 keyframes need 2"),
        (("scale", [0, 1], [(2, 2, 2)] * 2, "CUBICSPLINE"), "keyframes need 6"),
        (("scale", [0, 1], [(2, 2, math.inf)] * 2), "must be finite"),
        (("scale", [0, 1], [(2, 2, 2)] * 2, "CATMULLROM"), "interpolation must be one of"),
        (("weights", [0, 1], [0, 1]), "keyframes need 0"),
        (("pointer", [0, 1], [0, 1]), "only the transforms and morph weights"),
    ],
)
def test_a_bad_channel_costs_a_warning_and_itself(tmp_path, arguments, message):
    gltf = Gltf()
    gltf.animate(*arguments)
    gltf.animate("translation", [0, 1], [(0, 0, 0), (2, 0, 0)])
    gltf.load(tmp_path)
    with pytest.warns(ht.HittableWarning, match=message) as caught:
        assert gltf.load(tmp_path, time=0.5).world.bounds() == ((1, 0, 0), (2, 1, 0))
    assert len(caught) == 1 and "animations[0].channels[0]" in str(caught[0].message)


def test_poses_share_what_is_the_same_in_them(tmp_path):
    gltf = Gltf({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}})
    gltf.texture(FOUR_COLORS)
    gltf.primitive["targets"] = [{"POSITION": gltf.accessor(SQUARE)}]
    gltf.node(mesh=0, weights=[0.5])
    gltf.node(mesh=0)
    gltf.animate("translation", [0, 1], [(0, 0, 0), (1, 0, 0)])
    gltf.animate("weights", [0, 1], [1, 2], node=2)
    playback = load_playback(saved(tmp_path / "a.glb", gltf.glb()), None, None, None)
    (tmp_path / "a.glb").unlink()
    first, second = (playback.model.placed_meshes(playback.pose_at(time)) for time in (0, 1))
    assert [a.part.geometry is b.part.geometry for a, b in zip(first, second, strict=True)] == [True, True, False]
    assert len({id(placed.part.material) for placed in first + second}) == 1
    assert_allclose(second[2].part.geometry.vertices, 1.5 * first[2].part.geometry.vertices)


def test_many_poses_do_not_use_up_the_limit_on_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("hittable.formats.gltf.document.FREE_BYTES", 0)
    gltf = Gltf()
    gltf.primitive["targets"] = [{"POSITION": gltf.accessor(SQUARE)}]
    gltf.animate("weights", [0, 1], [0, 1])
    playback = load_playback(saved(tmp_path / "a.glb", gltf.glb()), None, None, None)
    assert [playback.scene_at(k / 128).world.bounds()[1].x for k in range(128)] == [1 + k / 128 for k in range(128)]


@pytest.mark.parametrize("name", ["InterpolationTest", "RiggedSimple", "SimpleMorph"])
def test_a_model_moves_from_one_time_until_another(data, name):
    path = next((data / "gltf" / name).glob("*.gl*"))
    first, last = (ht.load(path, time=time, animation="all") for time in (0.3, 0.6))
    moving = ht.load(path, time=0.3, until=0.6, animation="all")
    assert_allclose(moving.world.bounds(), first.world.bounds())
    ends = [corners for member in moving.world for corners in vertices_at_time_1(member, np.identity(4))]
    expected = [mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3] for mesh, matrix in last.world._leaves(np.identity(4))]
    assert_allclose(np.vstack(ends), np.vstack(expected), atol=1e-6)
    assert not np.allclose(first.world.bounds(), last.world.bounds())


def rolling_wheel(turns):
    """A square whose node travels along x for a second, and turns about its own origin meanwhile."""
    gltf, times = Gltf(), np.linspace(0, 1, 4 * math.ceil(turns) + 1)
    gltf.animate("translation", [0, 1], [(0, 0, 0), (4, 0, 0)])
    gltf.animate("rotation", times, [about_z(-360 * turns * time) for time in times])
    return gltf


@pytest.mark.parametrize("turns", [0.25, 1, 10])
def test_a_node_follows_its_animation_all_the_way_until_the_end(tmp_path, turns):
    (wheel,) = rolling_wheel(turns).load(tmp_path, until=1).world
    times = np.linspace(0, 1, 101)
    matrices = wheel._motion.at(times)
    rotations = Rotation.from_rotvec(np.outer(-2 * math.pi * turns * times, (0, 0, 1)))
    assert_allclose(matrices[:, :3, :3], rotations.as_matrix(), atol=1e-5)
    # A screw's arc leaves its chord by at most half the chord times the tangent of a quarter of its angle.
    assert_allclose(matrices[:, :3, 3], np.outer(times, (4, 0, 0)), atol=0.25 * math.tan(math.pi / 16))


def test_what_a_camera_is_fixed_to_moves_just_as_it_does(tmp_path):
    gltf = rolling_wheel(0.25)
    lens = gltf.add("cameras", {"type": "perspective", "perspective": {"yfov": 1, "znear": 0.1}})
    gltf["nodes"][0]["children"] = [gltf.add("nodes", {"camera": lens, "translation": [0, 0, 3]})]
    scene = gltf.load(tmp_path, until=1)
    (wheel,) = scene.world
    assert_allclose(wheel._motion.at([0.3, 0.5]), scene.camera._motion(1.0).at([0.3, 0.5]), atol=1e-6)


def test_a_jump_at_the_next_frame_does_not_blur_this_one(tmp_path):
    gltf = Gltf()
    gltf.animate("translation", [0, 1], [(0, 0, 0), (4, 0, 0)], "STEP")
    (square,) = gltf.load(tmp_path, time=0.96, until=1).world
    assert_allclose(square._motion.at([0.5, 1])[:, 0, 3], (0, 4), atol=1e-9)


def vertices_at_time_1(node, matrix):
    if isinstance(node, ht.Mesh):
        vertices = node.vertices if node._later_vertices is None else node._later_vertices
        return [vertices @ matrix[:3, :3].T + matrix[:3, 3]]
    own = node.poses[-1] if hasattr(node, "poses") else getattr(node, "transform", np.identity(4))
    return [each for child in node._children() for each in vertices_at_time_1(child, matrix @ own)]


def test_a_scene_file_places_a_model_in_several_poses_and_variants(tmp_path, scene):
    gltf = Gltf({"pbrMetallicRoughness": {"baseColorFactor": [1, 0, 0, 1]}})
    gltf["materials"].append({"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 1, 1]}})
    gltf["extensions"] = {"KHR_materials_variants": {"variants": [{"name": "Night"}]}}
    gltf.primitive["extensions"] = {"KHR_materials_variants": {"mappings": [{"material": 1, "variants": [0]}]}}
    gltf.animate("translation", [0, 2], [(1, 0, 0), (9, 0, 0)], name="Walk")
    gltf.animate("translation", [0, 2], [(0, 2, 0), (0, 4, 0)], name="Rise")
    saved(tmp_path / "a.glb", gltf.glb())
    choices = ["", 'time="0.5"', 'animation="Rise"', 'animation="1" time="1" variant="Night"', 'time="0.5"']
    models = list(scene("".join(f'<model file="a.glb" {each}/>' for each in choices)).world)
    assert [model.bounds()[0] for model in models] == [(0, 0, 0), (3, 0, 0), (0, 2, 0), (0, 3, 0), (3, 0, 0)]
    assert [model.material.base_color.z for model in models] == [0, 0, 0, 1, 0]
    assert models[1] is models[4]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('file="a.glb" time="1"', "it has no animations"),
        ('file="a.glb" time="nan"', "time must be finite"),
        ('file="a.stl" variant="Night"', "only a glTF file has"),
    ],
)
def test_a_scene_files_bad_pose_is_refused_with_its_line(tmp_path, scene, attributes, message):
    saved(tmp_path / "a.glb", Gltf().glb())
    with pytest.raises(ht.HittableError, match=f"scene.xml.*2.*{message}"):
        scene(f"<model {attributes}/>")
