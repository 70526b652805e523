"""What holds for models of every format."""

import contextlib
import copy
import json
import os
import random
import warnings

import numpy as np
import pytest
import trimesh
from model_files import (
    FOUR_COLORS,
    SQUARE,
    SQUARE_TRIANGLES,
    Gltf,
    area,
    binary_stl,
    ply,
    png,
    saved,
    text_stl,
    triangles,
)

import hittable as ht
from hittable.runtime.device import CPU
from hittable.wavefront.compiled_scene import CompiledScene

CASES = int(os.environ.get("HITTABLE_FUZZ_CASES", "150"))
CORNER_COLORS = [FOUR_COLORS[1 - y, x] for x, y, _ in SQUARE]
OBJ = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl m\nf 1/1 2/2 3/3 4/4\n"
XYZ = ["float32 x", "float32 y", "float32 z"]
RGB = ["uint8 red", "uint8 green", "uint8 blue"]
INDICES = "list uint8 int32 vertex_indices"
FACE = [INDICES], [[[0, 1, 2, 3]]]


def four_colour_quad(folder, kind):
    saved(folder / "four.png", png(FOUR_COLORS))
    saved(folder / "a.mtl", "newmtl m\nmap_Kd -clamp on four.png\n")
    painted = [[*corner, *color] for corner, color in zip(SQUARE, CORNER_COLORS, strict=True)]
    mapped = [*XYZ, "float32 s", "float32 t"], [[x, y, z, x, y] for x, y, z in SQUARE]
    textured = Gltf({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "metallicFactor": 0}})
    textured.texture(FOUR_COLORS)
    colored = Gltf()
    colored.attributes["COLOR_0"] = colored.accessor(CORNER_COLORS, "uint8", normalized=True)
    contents = {
        "textured.obj": OBJ,
        "painted.obj": "".join("v {} {} {} {} {} {}\n".format(*row) for row in painted) + "f 1 2 3 4",
        "textured.ply": ply("ascii", {"vertex": mapped, "face": FACE}, ["TextureFile four.png"]),
        "painted.ply": ply("binary_big_endian", {"vertex": (XYZ + RGB, painted), "face": FACE}),
        "textured.glb": textured.glb(),
        "painted.gltf": colored.text(),
    }
    return saved(folder / kind, contents[kind])


@pytest.mark.parametrize(
    "kind", ["textured.obj", "painted.obj", "textured.ply", "painted.ply", "textured.glb", "painted.gltf"]
)
def test_a_four_colour_quad_has_the_same_corners_in_every_format(tmp_path, kind):
    scene = ht.load(four_colour_quad(tmp_path, kind))
    scene.camera, scene.background = ht.OrthographicCamera((0.5, 0.5, 1), (0.5, 0.5, 0), height=1), 1.0
    rgb = ht.render(scene, size=(16, 16), samples=16, filter="box").rgb
    assert (rgb[2::11, 2::11] > 0.5).tolist() == (FOUR_COLORS > 0).tolist()


def test_an_emissive_detail_does_not_count_as_lighting_but_a_light_does(tmp_path):
    gltf = Gltf({"emissiveFactor": [1, 0, 0]})
    scene = gltf.load(tmp_path)
    assert (type(scene.background), scene._has_default_lighting) == (ht.Studio, True)
    scene.background = ht.Studio()
    assert not scene._has_default_lighting
    gltf["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "directional"}]}}
    gltf.node(extensions={"KHR_lights_punctual": {"light": 0}})
    assert gltf.load(tmp_path).background is None


def test_a_scene_places_a_model_without_its_lights(tmp_path, scene):
    gltf = Gltf()
    gltf["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "directional"}]}}
    gltf.node(extensions={"KHR_lights_punctual": {"light": 0}})
    saved(tmp_path / "a.glb", gltf.glb())
    with pytest.warns(ht.HittableWarning, match="lights"):
        placed = scene('<model file="a.glb"><scale by="3"/></model>')
    assert (area(placed.world), placed.lights) == (9, ())


@pytest.fixture
def untraced(monkeypatch):
    """A model with lights is laid out for its trial renders, which are left out: each new material takes seconds."""

    def lay_out(scene):
        CompiledScene(CPU, 1).update(scene, scene.camera or ht.Camera.framing(scene), transparent=True, shutter=0)
        return False

    monkeypatch.setattr("hittable.formats.default_lighting.is_left_dark", lay_out)


@pytest.mark.filterwarnings("ignore::hittable.HittableWarning")
def test_the_samples_have_the_area_and_bounds_that_trimesh_finds(data, untraced):
    misread_by_trimesh = {"SimpleSparseAccessor", "SimpleInstancing", "SimpleMorph", "BoxDraco", "RiggedSimpleDraco"}
    paths = [path for path in data.glob("gltf/*/*.gl*") if path.parent.name not in misread_by_trimesh]
    paths += [path for path in data.glob("meshes/*") if path.suffix.lower() in (".ply", ".stl")]
    assert len(paths) > 20
    for path in paths:
        ours, theirs = ht.load(path).world, trimesh.load_scene(path, process=False)
        assert area(ours) == pytest.approx(trimesh.triangles.area(theirs.triangles).sum(), rel=5e-3), path
        np.testing.assert_allclose(ours.bounds(), theirs.bounds, atol=1e-5 * theirs.scale, err_msg=path)


def test_the_samples_that_trimesh_misreads(data):
    assert triangles(ht.load(data / "gltf/SimpleSparseAccessor/SimpleSparseAccessor.gltf").world)[..., 1].max() == 4
    assert len(ht.load(data / "gltf/SimpleInstancing/SimpleInstancing.glb").world) == 5**3


def rich_gltf():
    transform = {"KHR_texture_transform": {"rotation": 1, "scale": [2, 2], "offset": [0, 1], "texCoord": 0}}
    texture = {"index": 0, "extensions": transform}
    layers = {
        "KHR_materials_transmission": {"transmissionFactor": 1, "transmissionTexture": {"index": 0}},
        "KHR_materials_volume": {"thicknessFactor": 1, "attenuationColor": [1, 0.5, 0], "attenuationDistance": 2},
        "KHR_materials_sheen": {"sheenColorFactor": [1, 0, 0]},
        "KHR_materials_ior": {"ior": 1.4},
    }
    material = {"pbrMetallicRoughness": {"baseColorTexture": texture}, "normalTexture": {"index": 0, "scale": 2}}
    gltf = Gltf(material | {"alphaMode": "MASK", "emissiveFactor": [1, 1, 1], "extensions": layers})
    gltf.texture([[(1, 2, 3, 4)]], wrapS=33071)
    gltf.attributes.update(NORMAL=0, COLOR_0=gltf.accessor([[1, 2, 3, 4]] * 4, "uint8", normalized=True))
    sparse = {"count": 1, "indices": {"bufferView": 2, "componentType": 5121}, "values": {"bufferView": 0}}
    gltf["accessors"][0]["sparse"] = sparse
    gltf.attributes.update(JOINTS_0=gltf.accessor([[0] * 4] * 4, "uint8"), WEIGHTS_0=gltf.accessor(np.eye(4)))
    gltf.primitive["targets"], gltf["meshes"][0]["weights"] = [{"POSITION": 0, "NORMAL": 0}], [0.5]
    gltf["meshes"][0]["primitives"] += [gltf.primitive | {"mode": mode} for mode in (0, 5, 6)]
    gltf["cameras"] = [{"type": "perspective", "perspective": {"yfov": 1}}]
    gltf["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "spot", "spot": {"outerConeAngle": 1}}]}}
    gltf["skins"] = [{"joints": [0], "inverseBindMatrices": gltf.accessor([np.eye(4).ravel()])}]
    copies = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}}
    child = gltf.add("nodes", {"mesh": 0, "skin": 0, "name": "a", "matrix": [*np.eye(4).ravel()], "extensions": copies})
    placed = {"translation": [0, 0, 3], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1], "children": [child]}
    gltf.node(camera=0, extensions={"KHR_lights_punctual": {"light": 0}}, **placed)
    others = {
        "KHR_materials_clearcoat": {"clearcoatFactor": 1, "clearcoatNormalTexture": {"index": 0}},
        "KHR_materials_anisotropy": {"anisotropyStrength": 1, "anisotropyRotation": 1, "anisotropyTexture": texture},
        "KHR_materials_iridescence": {"iridescenceFactor": 1, "iridescenceIor": 2, "iridescenceThicknessMinimum": 9},
    }
    variant = gltf.add("materials", {"extensions": others})
    gltf["extensions"]["KHR_materials_variants"] = {"variants": [{"name": "a"}]}
    gltf.primitive["extensions"] = {"KHR_materials_variants": {"mappings": [{"material": variant, "variants": [0]}]}}
    gltf.animate("rotation", [0, 1], [[0, 0, 0, 127], [0, 9, 0, 127]], node=child + 1, dtype="int8")
    gltf.animate("scale", [0, 1], [[1, 1, 1]] * 6, "CUBICSPLINE", node=child)
    gltf.animate("weights", [0, 1], [0, 1], "STEP")
    return gltf


def intact_files():
    vertices = XYZ + RGB, [[*corner, 1, 2, 3] for corner in SQUARE]
    faces = (
        [INDICES, "list uint8 float32 texcoord", "int8 texnumber"],
        [[[0, 1, 2, 3], [0] * 8, 0], [[0, 1, 2], [1] * 6, 1]],
    )
    strips = ["list int32 int32 vertex_indices"], [[[0, 1, 3, 2, -1, 0, 1, 2]]]
    return {
        "a.obj": OBJ + "o b\ns 1\nvn 0 0 1\nv 2 2 2 1 0 0\nf 1/1/1 2/1/1 -1/1/1 4//1 3\n",
        "a.mtl": "newmtl m\nKd 1 0 0\nKs 1\nNs 9\nNi 2\nd .5\nillum 3\nmap_Kd -s 1 -mm 0 1 four.png\nnorm four.png",
        "text.ply": ply("ascii", {"vertex": vertices, "face": faces}, ["TextureFile four.png"]),
        "mixed.ply": ply("binary_little_endian", {"vertex": vertices, "face": faces}),
        "equal.ply": ply("binary_big_endian", {"vertex": vertices, "face": FACE}),
        "strips.ply": ply("binary_little_endian", {"vertex": vertices, "tristrips": strips}),
        "cloud.ply": ply("binary_little_endian", {"vertex": vertices}),
        "text.stl": text_stl(SQUARE_TRIANGLES, "a") + text_stl([SQUARE]),
        "binary.stl": binary_stl(SQUARE_TRIANGLES, b"solid", [0x8001, 0]),
        "a.gltf": rich_gltf().text(),
        "a.glb": rich_gltf().glb(),
    }


def damaged(contents, rng):
    contents = bytearray(contents)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(contents) + 1)
        words = b"0,9,-,.,/,#,\\,1e99,nan,99999999999,\xff\xff\xff\x7f,, ,\n,\0".split(b",")
        contents[start : start + rng.choice([0, 1, 1, 4])] = rng.choice([*words, *[rng.randbytes(1)] * 5])
    return contents[: rng.randrange(len(contents))] if rng.random() < 0.2 else contents


def loads(path, **options):
    """Whether it gives a scene. Anything but that or our own error fails the test."""
    with warnings.catch_warnings(), contextlib.suppress(ht.HittableError):
        warnings.simplefilter("ignore", ht.HittableWarning)
        assert np.isfinite(ht.load(path, **options).world.bounds()).all()
        return True
    return False


@pytest.mark.parametrize("name", intact_files())
def test_a_damaged_file_gives_a_scene_or_our_error(tmp_path, untraced, name):
    saved(tmp_path / "four.png", png(FOUR_COLORS))
    intact = {name: saved(tmp_path / name, contents).read_bytes() for name, contents in intact_files().items()}[name]
    path, rng = tmp_path / name.replace(".mtl", ".obj"), random.Random(name)
    assert loads(path)
    for _ in range(CASES):
        saved(tmp_path / name, damaged(intact, rng))
        loads(path)


@pytest.mark.parametrize(
    ("options", "count"), [({}, 3 * CASES), ({"time": 0.5, "variant": 0}, CASES)], ids=["still", "posed"]
)
def test_any_value_in_a_gltf_file_gives_a_scene_or_our_error(tmp_path, untraced, options, count):
    def places(holder):
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            yield holder, key
            if isinstance(value, dict | list):
                yield from places(value)

    intact, rng = json.loads(rich_gltf().text()), random.Random(0)
    values = [
        None,
        True,
        -1,
        0,
        1,
        2,
        3,
        0.5,
        1e-320,
        1e30,
        10**400,
        np.nan,
        np.inf,
        "",
        "\ud800\0",
        [],
        [[]],
        {},
        5121,
    ]
    assert loads(saved(tmp_path / "a.gltf", json.dumps(intact)), **options)
    for _ in range(count):
        root = copy.deepcopy(intact)
        for holder, key in rng.sample(list(places(root)), rng.randint(1, 2)):
            holder[key] = rng.choice(values)
        loads(saved(tmp_path / "a.gltf", json.dumps(root)), **options)
