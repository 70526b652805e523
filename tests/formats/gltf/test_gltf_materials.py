import math
import struct
import zlib

import numpy as np
import pytest
from model_files import BLUE, FOUR_COLORS, GREEN, RED, YELLOW, Gltf, field_at, hit_at, png, saved

import hittable as ht

TEXTURE = {"index": 0}
TEXEL = [[(51, 102, 153, 204)]]
DECODED = np.array([0.03310, 0.13287, 0.31855])


def khr(**extensions):
    return {"extensions": {f"KHR_materials_{name}": values for name, values in extensions.items()}}


def pbr(**values):
    return {"pbrMetallicRoughness": values}


def textured(material, pixels=TEXEL, **sampler):
    gltf = Gltf(material)
    gltf.texture(pixels, **sampler)
    return gltf


@pytest.mark.parametrize(
    ("material", "fields"),
    [
        ({}, {"base_color": 1, "metallic": 1, "roughness": 1, "opacity": 1, "emission": 0, "transmission": 0}),
        (
            pbr(baseColorTexture=TEXTURE, baseColorFactor=[1, 0.5, 0, 0.5]),
            {"base_color": DECODED * [1, 0.5, 0], "opacity": 1},
        ),
        (pbr(metallicRoughnessTexture=TEXTURE, metallicFactor=0.5), {"metallic": 0.3, "roughness": 0.4}),
        (pbr(baseColorTexture=TEXTURE, baseColorFactor=[1, 1, 1, 0.5]) | {"alphaMode": "BLEND"}, {"opacity": 0.4}),
        (pbr(baseColorTexture=TEXTURE) | {"alphaMode": "MASK"}, {"opacity": 1}),
        (pbr(baseColorTexture=TEXTURE) | {"alphaMode": "MASK", "alphaCutoff": 0.9}, {"opacity": 0}),
        (pbr(baseColorFactor=[1, 1, 1, 0.4]) | {"alphaMode": "MASK"}, {"opacity": 0}),
        ({"normalTexture": TEXTURE | {"scale": 0.5}}, {"normal_map": (0.35, 0.45, 0.6)}),
        ({"emissiveTexture": TEXTURE}, {"emission": 0}),
        (
            {"emissiveTexture": TEXTURE, "emissiveFactor": [1, 1, 0]} | khr(emissive_strength={"emissiveStrength": 3}),
            {"emission": DECODED * [3, 3, 0]},
        ),
        (khr(ior={"ior": 1.33}, specular={"specularTexture": TEXTURE}), {"ior": 1.33, "specular_weight": 0.8}),
        (
            khr(specular={"specularColorTexture": TEXTURE, "specularColorFactor": [2, 2, 2]}),
            {"specular_color": 2 * DECODED},
        ),
        (
            khr(transmission={"transmissionFactor": 1, "transmissionTexture": TEXTURE}),
            {"transmission": 0.2, "thin": True},
        ),
        (
            khr(
                transmission={"transmissionFactor": 1},
                volume={"thicknessFactor": 1, "attenuationColor": [1, math.exp(-1), 1], "attenuationDistance": 0.5},
            ),
            {"thin": False, "absorption": (0, 2, 0)},
        ),
        (
            khr(
                clearcoat={"clearcoatFactor": 0.5, "clearcoatRoughnessFactor": 1, "clearcoatRoughnessTexture": TEXTURE}
            ),
            {"clearcoat": 0.5, "clearcoat_roughness": 0.4},
        ),
        (
            khr(sheen={"sheenColorFactor": [1, 0, 0], "sheenRoughnessFactor": 0.5, "sheenRoughnessTexture": TEXTURE}),
            {"sheen_color": RED, "sheen_roughness": 0.4},
        ),
        (
            khr(pbrSpecularGlossiness={"diffuseFactor": [0, 0, 1, 1], "specularGlossinessTexture": TEXTURE}),
            {"base_color": BLUE, "metallic": 0, "roughness": 0.2, "specular_color": DECODED},
        ),
        (
            khr(clearcoat={"clearcoatFactor": 1, "clearcoatNormalTexture": TEXTURE | {"scale": 0.5}}),
            {"clearcoat_normal_map": (0.35, 0.45, 0.6)},
        ),
        ({"normalTexture": TEXTURE} | khr(clearcoat={"clearcoatFactor": 1}), {"clearcoat_normal_map": (0.5, 0.5, 1)}),
        (
            khr(
                anisotropy={"anisotropyStrength": 0.5, "anisotropyRotation": math.pi / 2, "anisotropyTexture": TEXTURE}
            ),
            {"anisotropy": 0.3, "anisotropy_rotation": 90, "anisotropy_map": (0.2, 0.4, 0.6)},
        ),
        (
            khr(iridescence={"iridescenceFactor": 0.5, "iridescenceTexture": TEXTURE}),
            {"iridescence": 0.1, "iridescence_ior": 1.3, "iridescence_thickness": 400},
        ),
        (
            khr(iridescence={"iridescenceFactor": 1, "iridescenceIor": 2, "iridescenceThicknessTexture": TEXTURE}),
            {"iridescence_ior": 2, "iridescence_thickness": 220},
        ),
        (pbr(baseColorTexture=TEXTURE) | khr(unlit={}), {"emission": DECODED}),
    ],
)
def test_parameters_become_fields(tmp_path, material, fields):
    scene = textured(material).load(tmp_path)
    for name, value in fields.items():
        np.testing.assert_allclose(field_at(scene, name), value, atol=1e-4, err_msg=name)


@pytest.mark.parametrize(
    ("material", "backface"),
    [
        ({}, "cull"),
        ({"doubleSided": True}, "same"),
        (khr(transmission={"transmissionFactor": 1}, volume={"thicknessFactor": 1}), "same"),
    ],
)
def test_only_a_single_sided_sheet_is_culled(tmp_path, material, backface):
    assert hit_at(Gltf(material).load(tmp_path)).material.backface == backface


def test_vertex_colours_are_linear_and_multiply_the_texture(tmp_path):
    gltf = textured(pbr(baseColorTexture=TEXTURE, baseColorFactor=[0.5, 1, 1, 1]))
    gltf.attributes["COLOR_0"] = gltf.accessor([[255, 51, 0, 255]] * 4, "uint8", normalized=True)
    np.testing.assert_allclose(field_at(gltf.load(tmp_path), "base_color"), DECODED * [0.5, 0.2, 0], atol=1e-4)


@pytest.mark.parametrize(
    ("material", "opacities"),
    [
        (pbr(baseColorFactor=[1, 1, 1, 0.5]), (1, 1)),
        (pbr(baseColorFactor=[1, 1, 1, 0.5]) | {"alphaMode": "BLEND"}, (0.3, 0.4)),
        (pbr(baseColorTexture=TEXTURE) | {"alphaMode": "BLEND"}, (0.48, 0.64)),
        ({"alphaMode": "MASK", "alphaCutoff": 0.7}, (0, 1)),
        (pbr(baseColorTexture=TEXTURE) | {"alphaMode": "MASK"}, (0, 1)),
    ],
)
def test_vertex_alpha_multiplies_the_opacity_before_any_cutoff(tmp_path, material, opacities):
    gltf = textured(material)
    gltf.attributes["COLOR_0"] = gltf.accessor([[255, 255, 255, x] for x in (0, 255, 255, 0)], "uint8", normalized=True)
    scene = gltf.load(tmp_path)
    assert [np.mean(field_at(scene, "opacity", x)) for x in (0.6, 0.8)] == pytest.approx(opacities)


def test_vertex_alpha_shows_in_an_image_also_once_saved(tmp_path):
    gltf = Gltf({"alphaMode": "BLEND"})
    gltf.attributes["COLOR_0"] = gltf.accessor([[1, 1, 1, x] for x in (0, 1, 1, 0)])
    ht.save(gltf.load(tmp_path), tmp_path / "a.xml")
    solid = ht.Mesh(
        [(1, -1, 0), (4, -1, 0), (1, 3, 0)], [(0, 1, 2)], material=ht.Lambertian(opacity=ht.VertexColor(channel="a"))
    )
    scene = ht.Scene(
        [ht.load(tmp_path / "a.xml").world, solid], ht.OrthographicCamera((0.625, 0.5, 1), (0.625, 0.5, 0), height=0.25)
    )
    alpha = ht.render(scene, size=(5, 1), samples=4096, filter="box", transparent=True, bounces=0).alpha
    np.testing.assert_allclose(alpha[0], [0.125, 0.375, 0.625, 0.875, 1], atol=0.025)


@pytest.mark.parametrize(("variant", "color"), [(None, RED), ("Day", GREEN), (1, BLUE), ("Dusk", BLUE), ("Fog", RED)])
def test_a_variant_replaces_the_materials_that_it_maps(tmp_path, variant, color):
    gltf = Gltf(pbr(baseColorFactor=[*RED, 1]))
    gltf["materials"] += [pbr(baseColorFactor=[*other, 1]) for other in (GREEN, BLUE)]
    gltf.update(khr(variants={"variants": [{"name": name} for name in ("Day", "Night", "Dusk", "Fog")]}))
    gltf.primitive.update(
        khr(variants={"mappings": [{"material": 2, "variants": [2, 1]}, {"material": 1, "variants": [0]}]})
    )
    assert field_at(gltf.load(tmp_path, variant=variant), "base_color") == color


@pytest.mark.parametrize(
    ("wrap_s", "wrap_t", "color"), [(10497, 33071, BLUE), (33648, 10497, GREEN), (33071, 33648, YELLOW)]
)
def test_a_sampler_wraps_each_axis_its_own_way(tmp_path, wrap_s, wrap_t, color):
    gltf = textured(pbr(baseColorTexture=TEXTURE), FOUR_COLORS, wrapS=wrap_s, wrapT=wrap_t)
    gltf.attributes["TEXCOORD_0"] = gltf.accessor([[1.25, 1.25]] * 4)
    assert field_at(gltf.load(tmp_path), "base_color") == color


def test_a_texture_transform_scales_turns_and_then_offsets(tmp_path):
    transform = {"scale": [0.5, 0.25], "rotation": 0.4, "offset": [0.1, 0.6]}
    ramp = np.dstack([*np.meshgrid(np.arange(256), np.arange(256)), np.zeros((256, 256))])
    gltf = textured({"normalTexture": TEXTURE | {"extensions": {"KHR_texture_transform": transform}}}, ramp)
    u, v, cosine, sine = 0.7 * 0.5, 0.8 * 0.25, math.cos(0.4), math.sin(0.4)
    expected = cosine * u + sine * v + 0.1, cosine * v - sine * u + 0.6, 0
    assert field_at(gltf.load(tmp_path), "normal_map", 0.7, 0.2) == pytest.approx(expected, abs=1 / 255)


@pytest.mark.parametrize("second", [1, 2])
def test_each_texture_reads_its_own_coordinates(tmp_path, second):
    emission = {"emissiveFactor": [1, 1, 1], "emissiveTexture": TEXTURE | {"texCoord": second}}
    gltf = textured(pbr(baseColorTexture=TEXTURE) | emission, FOUR_COLORS)
    gltf.attributes["TEXCOORD_1"] = gltf.accessor([[0.25, 0.25]] * 4)
    gltf.attributes["TEXCOORD_2"] = gltf.accessor([[0.75, 0.25]] * 4)
    scene = gltf.load(tmp_path)
    assert [field_at(scene, name, 0.25, 0.25) for name in ("base_color", "emission")] == [
        BLUE,
        (RED, GREEN)[second - 1],
    ]


@pytest.mark.parametrize("source", ["computed", "given", "second set"])
def test_a_normal_maps_green_points_up_its_image(tmp_path, source):
    gltf = textured({"normalTexture": TEXTURE | {"texCoord": int(source == "second set")}})
    gltf.attributes["NORMAL"] = gltf.accessor([[0, 0, 1]] * 4)
    if source == "given":
        gltf.attributes["TANGENT"] = gltf.accessor([[1, 0, 0, 1]] * 4)
    elif source == "second set":
        gltf.attributes["TEXCOORD_1"] = gltf.attributes["TEXCOORD_0"]
        gltf.attributes["TEXCOORD_0"] = gltf.accessor([[0, 0], [0, 1], [1, 1], [1, 0]])
    hit = hit_at(gltf.load(tmp_path))
    assert [*hit.tangent, *hit.bitangent] == pytest.approx([1, 0, 0, 0, 1, 0])
    assert hit.material.normal_map.uv_set == 1


def test_an_image_beside_the_file_and_one_that_is_missing(tmp_path):
    gltf = Gltf(pbr(baseColorTexture=TEXTURE) | {"emissiveTexture": {"index": 1}, "emissiveFactor": [1, 1, 1]})
    gltf.update(textures=[{"source": 0}, {"source": 1}], images=[{"uri": "a%20b/c.png"}, {"uri": "gone.png"}])
    saved(tmp_path / "a b/c.png", png([[(0, 255, 0)]]))
    with pytest.warns(ht.HittableWarning, match="gone.png"):
        scene = gltf.load(tmp_path)
    assert (field_at(scene, "base_color"), field_at(scene, "emission")) == (GREEN, (0, 0, 0))


def test_an_image_past_the_limit_is_an_error_rather_than_a_warning(tmp_path):
    contents = bytearray(png(TEXEL))
    contents[16:24] = struct.pack(">II", 20_000, 20_000)
    contents[29:33] = struct.pack(">I", zlib.crc32(contents[12:29]))
    gltf = textured(pbr(baseColorTexture=TEXTURE))
    gltf["images"][0]["bufferView"] = gltf.view(bytes(contents))
    with pytest.raises(ht.HittableError, match=r"images\[0\]: .*(header|limit)"):
        gltf.load(tmp_path)
