import numpy as np
import pytest
from model_files import BLUE, FOUR_COLORS, GREEN, RED, YELLOW, field_at, hit_at, png, saved

import hittable as ht

TABLES = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
FACE = "f 1/1 2/2 3/3 4/4\n"


@pytest.fixture
def read(tmp_path):
    def read(statements, library="a.mtl", faces="usemtl m\n" + FACE, first=""):
        saved(tmp_path / "a.mtl", f"{first}\nnewmtl m\n{statements}\n")
        return ht.load(saved(tmp_path / "a.obj", f"mtllib {library}\n{TABLES}{faces}"))

    saved(tmp_path / "my maps/pièce #1.png", png(FOUR_COLORS))
    saved(tmp_path / "four.png", png(FOUR_COLORS))
    saved(tmp_path / "grey.png", png([[51]]))
    saved(tmp_path / "veil.png", png([[(255, 255, 255, 102)]]))
    saved(tmp_path / "normals.png", png([[(255, 51, 255), (0, 51, 255)]]))
    return read


@pytest.mark.parametrize(
    ("statements", "kind", "fields"),
    [
        ("Kd 0.1 0.2 0.3 # note\nKs 0 0 0\nKa 1 1 1", ht.Lambertian, {"albedo": (0.1, 0.2, 0.3), "opacity": 1}),
        ("\tKD\t0.5\r\nKs 1\nillum 1", ht.Lambertian, {"albedo": (0.5,) * 3}),
        ("Kd 2 \\\n -1 0\nKe 7 8 9", ht.Lambertian, {"albedo": RED, "emission": (7, 8, 9)}),
        ("Ks 0.5\nNs 30\nNi 1.33", ht.Principled, {"roughness": 0.5, "ior": 1.33, "specular_color": (1, 1, 1)}),
        ("Ks 0.8\nillum 5\nNi 1", ht.Principled, {"ior": 1.5, "specular_color": (0.8 / 0.04,) * 3}),
        ("Pr 0.3\nPm 0.9\nNs 900\nPc 1", ht.Principled, {"roughness": 0.3, "metallic": 0.9, "clearcoat": 1}),
        (
            "illum 7\nNi 2.4\nTf 1 0 0",
            ht.Principled,
            {"transmission": 1, "ior": 2.4, "base_color": RED, "roughness": 0},
        ),
        ("illum 4\nNi 1\nTf 1 1 1", ht.Lambertian, {"opacity": 1}),
        ("Kd 255 0 10", ht.Lambertian, {"albedo": (1, 0, 10 / 255 / 12.92)}),
        ("Tr 0.25", ht.Lambertian, {"opacity": 0.75}),
        ("d 0.25\nTr 0.25", ht.Lambertian, {"opacity": 0.25}),
        ("map_d grey.png\nd 0.5", ht.Lambertian, {"opacity": (0.1,) * 3}),
        ("map_d veil.png", ht.Lambertian, {"opacity": (0.4,) * 3}),
        (
            "map_Pr grey.png\nmap_Pm -imfchan m veil.png",
            ht.Principled,
            {"roughness": (0.2,) * 3, "metallic": (0.4,) * 3},
        ),
        (
            "Ke 0 0 0\nmap_Ke four.png\nKd 0.5\nmap_Kd four.png",
            ht.Lambertian,
            {"emission": BLUE, "albedo": (0, 0, 0.5)},
        ),
        ("map_Bump -bm 0.5 normals.png", ht.Lambertian, {"normal_map": (0.75, 0.35, 1)}),
    ],
)
def test_statements_become_fields(read, statements, kind, fields):
    scene = read(statements)
    assert type(hit_at(scene).material) is kind
    for name, value in fields.items():
        assert field_at(scene, name, 0.25, 0.25) == pytest.approx(value, abs=1e-4)


def test_blender_means_roughness_by_ns_and_no_mirror_by_illum_3(read):
    material = hit_at(read("Ns 250\nKs 0.5\nillum 3", first="# Blender MTL File: 'None'")).material
    assert (material.roughness, material.specular_color) == (0.5, (1, 1, 1))


@pytest.mark.parametrize(
    ("arguments", "color"),
    [
        ("my maps/pièce #1.png", BLUE),
        ('"my maps\\pièce #1.png"', BLUE),
        ("C:\\Users\\me\\MY MAPS\\Pièce #1.PNG", BLUE),
        ("/home/me/four.png # moved", BLUE),
        ("-blendu on -o 0.5 four.png", YELLOW),
        ("-s 3 3 1 -texres 512 four.png", GREEN),
        ("-o 1 1 -clamp on four.png", GREEN),
        ("-mm 0.25 0.5 four.png", (0.25, 0.25, 0.75)),
    ],
)
def test_a_maps_path_and_options(read, arguments, color):
    assert field_at(read(f"map_Kd {arguments}"), "albedo", 0.25, 0.25) == pytest.approx(color, abs=1e-4)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("names", [("é", "è"), ("Material #1", "Material #2"), ("a b", "a")])
def test_similar_names_stay_apart_in_any_encoding(read, tmp_path, encoding, names):
    library = "newmtl {}\nKd 1 0 0\nnewmtl {}\nmap_Kd my maps/pièce #1.png\n".format(*names)
    saved(tmp_path / "my paint.mtl", library.encode(encoding))
    faces = "usemtl {}\nf 1/1 2/2 3/3\nusemtl {} # second\nf 1/1 3/3 4/4\n".format(*names)
    scene = ht.load(saved(tmp_path / "b.obj", f"mtllib my paint.mtl\n{TABLES}{faces}".encode(encoding)))
    assert field_at(scene, "albedo", 0.75, 0.25) == RED
    assert isinstance(hit_at(scene, 0.25, 0.75).material.albedo, ht.Bitmap)


def test_the_first_of_several_libraries_wins_and_early_faces_have_no_material(read, tmp_path):
    saved(tmp_path / "b.mtl", "newmtl m\nKd 0 1 0\n")
    scene = read("Kd 1 0 0", "b.mtl a.mtl", "o both\nf 1 2 3\nusemtl m\nf 1 3 4\n")
    ((bare, painted),) = (group,) = scene.world
    assert (group.name, bare.material, painted.material.albedo) == ("both", None, GREEN)


def test_vertex_colours_multiply_a_plain_colour(read):
    faces = "v 0 0 1 1 1 0\nv 2 0 1 1 1 0\nv 0 2 1 1 1 0\nusemtl m\nf 5 6 7\n"
    np.testing.assert_allclose(field_at(read("Kd 0.5 1 1", faces=faces), "albedo"), (0.5, 1, 0))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"statements": "", "library": "gone.mtl"}, "'gone.mtl'"),
        ({"statements": "", "faces": "usemtl other\n" + FACE}, "'other'"),
        ({"statements": "map_Kd gone.png\nmap_Ke gone.png"}, "'gone.png'"),
        ({"statements": "map_Kd a.obj"}, "cannot read as an image"),
        ({"statements": "map_Kd four.png", "faces": "usemtl m\nf 1 2 3\n"}, "no texture coordinates"),
        ({"statements": "disp grey.png"}, "'disp'"),
        ({"statements": "Kd spectral a.rfl"}, "a.mtl, line 3"),
        ({"statements": "Tr 1"}, "opaque"),
    ],
)
def test_what_is_skipped_gives_one_warning(read, options, named):
    with pytest.warns(ht.HittableWarning, match=named) as caught:
        assert hit_at(read(**options))
    assert len(caught) == 1


def test_a_url_is_an_error(read):
    with pytest.raises(ht.HittableError, match=r"a\.mtl, line 3: .* is a URL"):
        read("map_Kd file:///four.png")


@pytest.mark.parametrize("keyword", ["map_d", "map_Tr"])
@pytest.mark.parametrize("alpha", [(), (255,), (51,)])
def test_the_colour_map_gives_only_its_alpha_as_opacity(tmp_path, keyword, alpha):
    saved(tmp_path / "skin.png", png([[(200, 40, 10, *alpha)]]))
    saved(tmp_path / "a.mtl", f"newmtl a\nmap_Kd skin.png\n{keyword} skin.png\n")
    path = saved(tmp_path / "a.obj", "mtllib a.mtl\nusemtl a\nv 0 0 0\nv 2 0 0\nv 0 2 0\nvt 0 0\nf 1/1 2/1 3/1\n")
    hit = ht.load(path).world.hit(ht.Ray((0.5, 0.5, 1), (0, 0, -1)))
    opacity = hit.material.opacity
    value = opacity.value_at(hit) if isinstance(opacity, ht.Texture) else opacity
    np.testing.assert_allclose(value, 0.2 if alpha == (51,) else 1.0, atol=1e-6)


def test_a_grey_bump_image_holds_heights(read):
    material = hit_at(read("bump -bm 3 grey.png")).material
    assert material.normal_map is None and material.bump_height == pytest.approx(3 * 2**0.5 / 1000)
    assert material.bump_map.color_space == "linear"
