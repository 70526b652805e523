import json
import math

import numpy as np
import pytest
from model_files import SQUARE, SQUARE_TRIANGLES, Gltf, area, area_vectors, hit_at, saved, triangles
from scipy.spatial.transform import Rotation

import hittable as ht

QUARTER_ABOUT_Y = [0, math.sqrt(0.5), 0, math.sqrt(0.5)]


@pytest.fixture
def gltf():
    return Gltf()


@pytest.mark.parametrize("form", ["glb", "utf-8", "utf-8-sig", "utf-16", "a%20%C3%A9%2B.bin", "a é+.bin"])
def test_every_container_of_a_square(gltf, tmp_path, form):
    if form.endswith(".bin"):
        saved(tmp_path / "a é+.bin", gltf.data)
        gltf["buffers"], form = [{"uri": form, "byteLength": len(gltf.data)}], "utf-8"
    scene = ht.load(saved(tmp_path / "a.GLTF", gltf.glb() if form == "glb" else gltf.text().encode(form)))
    assert triangles(scene.world).tolist() == SQUARE_TRIANGLES
    assert (scene.camera, scene.background, scene.lights, hit_at(scene).material) == (None, None, (), None)


def test_interleaved_and_quantised_attributes(gltf, tmp_path):
    rows = np.zeros(4, [("pad", "i2"), ("position", "i2", 3), ("uv", "u1", 2), ("normal", "i1", 3), ("end", "i1", 3)])
    rows["position"], rows["uv"], rows["normal"] = np.multiply(SQUARE, -300), (51, 255), (0, 0, -128)
    shared = {"bufferView": gltf.view(rows.tobytes()[:-3], byteStride=16), "count": 4}
    for name, offset, component, kind in [
        ("POSITION", 2, 5122, 3),
        ("TEXCOORD_0", 8, 5121, 2),
        ("NORMAL", 10, 5120, 3),
    ]:
        own = {"byteOffset": offset, "componentType": component, "type": f"VEC{kind}", "normalized": offset > 2}
        gltf.attributes[name] = gltf.add("accessors", shared | own)
    gltf["extensionsRequired"] = ["KHR_mesh_quantization"]
    (instance,) = gltf.load(tmp_path).world
    assert instance.child.vertices.tolist() == rows["position"].tolist()
    np.testing.assert_allclose(np.hstack([instance.child.uvs, instance.child.normals]), [[0.2, 0, 0, 0, -1]] * 4)


@pytest.mark.parametrize("has_base", [True, False])
def test_a_sparse_accessor_replaces_some_rows(gltf, tmp_path, has_base):
    indices = {"bufferView": gltf.view(bytes([1, 2])), "componentType": 5121}
    values = {"bufferView": gltf.view(np.float32([[5, 0, 0], [5, 6, 0]]).tobytes())}
    gltf["accessors"][0]["sparse"] = {"count": 2, "indices": indices, "values": values}
    if not has_base:
        del gltf["accessors"][0]["bufferView"]
    (instance,) = gltf.load(tmp_path).world
    assert instance.child.vertices.tolist() == [[0, 0, 0], [5, 0, 0], [5, 6, 0], [0, int(has_base), 0]]


@pytest.mark.parametrize(("mode", "indices"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3]), (6, None)])
def test_strips_and_fans_face_one_way(gltf, tmp_path, mode, indices):
    gltf.primitive.update(mode=mode, indices=indices and gltf.accessor(indices, "uint8"))
    assert area_vectors(gltf.load(tmp_path).world).tolist() == [[0, 0, 0.5]] * 2


def test_points_become_spheres(gltf, tmp_path):
    gltf.primitive.update(mode=0, indices=None)
    (instance,) = gltf.load(tmp_path).world
    assert instance.child.center.tolist() == SQUARE


def test_transforms_compose_down_the_tree_and_share_the_mesh(gltf, tmp_path):
    turn = Rotation.from_rotvec([0.3, -0.8, 0.5])
    shear = np.array([[1, 2, 0, 7], [0, 1, 0, 8], [0, 0, -1, 9], [0, 0, 0, 1]])
    child = {"mesh": 0, "name": "leaf", "translation": [1, 2, 3], "rotation": [*turn.as_quat()], "scale": [2, 3, 4]}
    gltf.node(matrix=shear.T.ravel().tolist(), children=[gltf.add("nodes", child)])
    plain, placed = gltf.load(tmp_path).world
    inner = turn.apply(np.reshape(SQUARE_TRIANGLES, (6, 3)) * [2, 3, 4]) + np.array([1, 2, 3])
    np.testing.assert_allclose(triangles(placed).reshape(6, 3), inner @ shear[:3, :3].T + shear[:3, 3])
    assert (placed.child, placed.name) == (plain.child, "leaf")


def test_thousands_of_levels_need_no_recursion(gltf, tmp_path):
    gltf["nodes"] = [{"children": [k + 1], "translation": [0, 0, 1]} for k in range(3000)] + [{"mesh": 0}]
    assert gltf.load(tmp_path).world.bounds()[0] == (0, 0, 3000)


def test_a_scale_of_zero_flattens_or_hides(gltf, tmp_path):
    gltf["nodes"][0]["scale"] = [2, 1, 0]
    gltf.node(mesh=0, scale=[0, 0, 0])
    gltf.node(mesh=0, extensions={"KHR_node_visibility": {"visible": False}})
    scene = gltf.load(tmp_path)
    assert (area(scene.world), hit_at(scene).front_face) == (2, True)


@pytest.mark.parametrize(
    ("changes", "expected"), [({}, 1), ({"scene": 1}, 4), ({"scenes": []}, 5), ({"scenes": [], "nodes": []}, 1)]
)
def test_which_scene_is_shown(gltf, tmp_path, changes, expected):
    gltf.add("scenes", {"nodes": [gltf.add("nodes", {"mesh": 0, "scale": [2, 2, 2]})]})
    gltf.update(changes)
    assert area(gltf.load(tmp_path).world) == expected


def test_gpu_instances_stand_within_their_node(gltf, tmp_path):
    attributes = {"TRANSLATION": gltf.accessor([[0, 0, 0], [0, 5, 0]])}
    attributes["ROTATION"] = gltf.accessor([[0, 0, 0, 127], [0, 90, 0, 90]], "int8", normalized=True)
    gltf["nodes"][0].update(scale=[2, 2, 2], extensions={"EXT_mesh_gpu_instancing": {"attributes": attributes}})
    bounds = [instance.bounds() for instance in gltf.load(tmp_path).world]
    np.testing.assert_allclose(bounds, [[[0, 0, 0], [2, 2, 0]], [[0, 10, -2], [0, 12, 0]]], atol=1e-6)


def test_a_skinned_mesh_stands_where_its_joints_do_and_not_its_node(gltf, tmp_path):
    gltf["nodes"][0].update(skin=0, translation=[100, 0, 0])
    gltf.node(translation=[0, 0, 3])
    unbind = np.eye(4)
    unbind[3, 2] = -1
    gltf["skins"] = [{"joints": [1], "inverseBindMatrices": gltf.accessor([unbind.ravel()])}]
    assert gltf.load(tmp_path).world.bounds()[0] == (0, 0, 2)


def test_cameras_look_along_minus_z_and_keep_the_order_of_the_file(gltf, tmp_path):
    gltf.add("cameras", {"type": "perspective", "perspective": {"yfov": math.pi / 6, "znear": 0.1}})
    gltf.add("cameras", {"type": "orthographic", "orthographic": {"xmag": 4, "ymag": 3, "znear": 0, "zfar": 9}})
    gltf.node(camera=1)
    gltf.node(camera=0, translation=[5, 0, 0], rotation=QUARTER_ABOUT_Y, scale=[3, 3, 3])
    scene = gltf.load(tmp_path)
    lens, flat = scene._cameras
    assert (scene.camera, flat.height) == (lens, 6)
    assert [*lens.position, *lens.look_at, *lens.up, lens.fov] == pytest.approx([5, 0, 0, 4, 0, 0, 0, 1, 0, 30])


def lit(gltf, folder, *lights):
    gltf["extensions"] = {"KHR_lights_punctual": {"lights": [light for light, _ in lights]}}
    for index, (_, node) in enumerate(lights):
        gltf.node(**node, extensions={"KHR_lights_punctual": {"light": index}})
    return gltf.load(folder)


def add_bulb(gltf, size, **material):
    """An octahedron around (0.5, 0.5, 1), facing outward."""
    signs = np.array(np.meshgrid(*[(1, -1)] * 3)).reshape(3, -1).T
    corners = np.concatenate([np.diag(sign)[:: np.prod(sign)] for sign in signs])
    primitive = {"attributes": {"POSITION": gltf.accessor(corners * size)}, "material": gltf.add("materials", material)}
    gltf.node(mesh=gltf.add("meshes", {"primitives": [primitive]}), translation=[0.5, 0.5, 1])


@pytest.mark.parametrize("is_shut_in", [True, False], ids=["in a bulb", "turned away"])
def test_lights_that_reach_nothing_are_joined_by_the_studio(gltf, tmp_path, is_shut_in):
    if is_shut_in:
        add_bulb(gltf, 0.05, doubleSided=True)
    light = ({"type": "point"}, [0.5, 0.5, 1]) if is_shut_in else ({"type": "spot"}, [0.5, 0.5, -1])
    scene = lit(gltf, tmp_path, (light[0], {"translation": light[1]}))
    assert (type(scene.background), len(scene.lights)) == (ht.Studio, 1)


@pytest.mark.parametrize(
    ("size", "material"),
    [
        (5, {"doubleSided": True}),
        (
            0.05,
            {"doubleSided": True, "alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0.2]}},
        ),
        (0.05, {}),
    ],
    ids=["in a room", "in a clear bulb", "in a single-sided bulb"],
)
def test_a_light_that_reaches_the_model_is_all_its_lighting(gltf, tmp_path, size, material):
    add_bulb(gltf, size, **material)
    gltf.node(
        camera=gltf.add("cameras", {"type": "perspective", "perspective": {"yfov": 0.6}}), translation=[0.5, 0.5, 2]
    )
    assert lit(gltf, tmp_path, ({"type": "point"}, {"translation": [0.5, 0.5, 1]})).background is None


def test_lights_that_expose_well_keep_their_numbers(gltf, tmp_path):
    cone = {"type": "spot", "spot": {"innerConeAngle": math.pi / 12}}
    bulb = {"type": "point", "intensity": 8, "color": [1, 0.5, 0]}
    nodes = {"rotation": QUARTER_ABOUT_Y, "translation": [-9, 0, 0]}, {"translation": [0, 0, 2]}
    spot, point = lit(gltf, tmp_path, *zip((cone, bulb), nodes, strict=True)).lights
    assert (point.position, point.intensity) == ((0, 0, 2), (8, 4, 0))
    assert [*spot.direction, spot.angle, spot.inner_angle] == pytest.approx([-1, 0, 0, 90, 30])


@pytest.mark.parametrize("lux", [0.001, 100_000])
def test_other_lights_are_scaled_together_until_white_is_white(gltf, tmp_path, lux):
    suns = [({"type": "directional", "intensity": share * lux}, {}) for share in (1, 3)]
    assert [sun.irradiance.x for sun in lit(gltf, tmp_path, *suns).lights] == pytest.approx(
        [math.pi / 4, 3 * math.pi / 4]
    )


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda g: g.node(camera=g.add("cameras", {"type": "perspective", "perspective": {"yfov": 45}})), "fov"),
        (lambda g: g.update(skins=[{"joints": []}]) or g["nodes"][0].update(skin=0), "joints"),
        (lambda g: g.update(extensionsUsed=["KHR_materials_dispersion"]), "KHR_materials_dispersion"),
        (lambda g: g["meshes"][0]["primitives"].extend([{"attributes": {}}] * 2), r"positions.*primitives\[2\]"),
    ],
)
def test_what_is_skipped_gives_one_warning(gltf, tmp_path, change, named):
    change(gltf)
    with pytest.warns(ht.HittableWarning, match=named) as caught:
        assert area(gltf.load(tmp_path).world) == 1
    assert len(caught) == 1


def instanced(gltf, count):
    zeros = gltf.add("accessors", {"componentType": 5126, "type": "VEC3", "count": count})
    gltf["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": zeros}}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda g: g.update(extensionsRequired=["KHR_gaussian_splatting"]),
            "requires 'KHR_gaussian_splatting'",
        ),
        (lambda g: g["asset"].update(version="1.0"), "asset: it needs glTF '1.0'"),
        (lambda g: g["nodes"][0].update(mesh=1), r"nodes\[0\]: mesh refers to meshes\[1\]"),
        (lambda g: g["nodes"][0].update(mesh=-1), r"nodes\[0\]: mesh must be a whole number"),
        (lambda g: g["nodes"][0].update(children=[0]), r"nodes\[0\]: .*cycle"),
        (lambda g: g["nodes"][0].update(scale=[1, 2]), r"nodes\[0\]: scale must be an array of 3"),
        (lambda g: g["nodes"][0].pop("mesh"), "its scene has no geometry"),
        (
            lambda g: g.primitive.update(indices=g.accessor([0, 1, 4], "uint8")),
            r"primitives\[0\]: there is no vertex 4",
        ),
        (lambda g: g["accessors"][0].update(count=10**12), r"accessors\[0\]: .*holds 48"),
        (lambda g: g["accessors"][0].update(count=10**12, bufferView=None), r"accessors\[0\]: .*limit"),
        (lambda g: g["bufferViews"][0].update(byteLength=10**12), r"bufferViews\[0\]: it promises"),
        (lambda g: g.update(buffers=[{"byteLength": 10**12}]), r"buffers\[0\]: it promises"),
        (lambda g: g.update(buffers=[{"byteLength": 1, "uri": "gone.bin"}]), r"buffers\[0\]: .*'gone.bin'"),
        (lambda g: g.update(buffers=[{"byteLength": 1, "uri": "file:///a.bin"}]), r"buffers\[0\]: .*is a URL"),
        (lambda g: g.update(buffers=[{"byteLength": 1, "uri": "data:;base64,AA*A"}]), "data URI is damaged"),
        (lambda g: instanced(g, 10**9), "1,000,000,000 instances, and the limit is"),
    ],
)
def test_an_error_names_the_place_and_the_cause(gltf, tmp_path, change, message):
    change(gltf)
    with pytest.raises(ht.HittableError, match=rf"model\.glb: .*{message}"):
        gltf.load(tmp_path)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("{\n,", "line 2, column 1"),
        ("[" * 100_000, "nested"),
        (json.dumps([]), "not glTF"),
        (Gltf().glb()[:-1], "promises"),
    ],
    ids=range(4),
)
def test_a_broken_container_is_refused(tmp_path, contents, message):
    with pytest.raises(ht.HittableError, match=message):
        ht.load(saved(tmp_path / "a.gltf", contents))


def test_nodes_nest_to_any_depth_and_json_to_a_limit(gltf, tmp_path):
    document = json.loads(gltf.text()) | {"scene": 0, "scenes": [{"nodes": [0]}], "extras": "@"}
    document["nodes"] = [*({"children": [k + 1], "translation": [1, 0, 0]} for k in range(12_000)), {"mesh": 0}]

    def load(levels):
        return ht.load(saved(tmp_path / "a.gltf", json.dumps(document).replace('"@"', "[" * levels + "]" * levels)))

    assert load(500).world.bounds()[0] == (12_000, 0, 0)
    with pytest.raises(ht.HittableError, match="nested too deeply"):
        load(1_000_000)


@pytest.mark.parametrize("name", ["NORMAL", "TANGENT", "COLOR_0", "TEXCOORD_1"])
@pytest.mark.parametrize(
    "flaw", [{"count": 3}, {"count": 400}, {"type": "SCALAR"}, {"bufferView": 99}, {"componentType": 1}]
)
def test_a_bad_attribute_costs_only_itself(gltf, tmp_path, name, flaw):
    width = {"TANGENT": 4, "TEXCOORD_1": 2}.get(name, 3)
    gltf.primitive["attributes"][name] = gltf.accessor(np.ones((4, width)), **flaw)
    with pytest.warns(ht.HittableWarning, match=f"attributes that cannot be read are left out: {name}"):
        (node,) = gltf.load(tmp_path).world
    mesh = node.child
    assert len(mesh.faces) == 2 and mesh.uvs.shape == (4, 2)
    assert mesh.normals is mesh.tangents is mesh.colors is mesh.uvs2 is None


def test_an_accessor_that_primitives_share_counts_once_against_the_limit(gltf, tmp_path):
    zeros = gltf.add("accessors", {"componentType": 5126, "type": "VEC2", "count": 2**20})  # 8 MB, without a buffer
    gltf.attributes.update(POSITION=gltf.accessor(np.eye(2**20, 3), "int8"), TEXCOORD_0=zeros)
    gltf["meshes"][0]["primitives"] *= 100
    (node,) = gltf.load(tmp_path).world
    assert len(node.child) == 100
