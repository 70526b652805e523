import re
import subprocess
import sys
from pathlib import Path
from typing import Literal

import numpy as np
import pytest

import hittable as ht
from hittable.formats.xml.names import element_name

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


class XMLProbe(ht.Sphere):
    far_end: ht.Vector = (0, 0, 0)
    sides: int = 3
    hollow: bool = False
    style: Literal["flat", "Round", 2] = "flat"
    heights: ht.Table = ((0.0,),)
    R: float = 1.0
    r: float = 1.0


def hit_from_above(scene, x=0.0, y=0.0):
    return scene.world.hit(ht.Ray((x, y, 100), (0, 0, -1)))


def test_an_empty_scene_leaves_everything_to_the_renderer(scene):
    empty = scene("<!-- nothing -->", root="")
    assert (len(empty.world), empty.camera, empty.background, empty.up, empty.settings) == (0, None, None, "y", {})


def test_the_top_level_sets_the_scene(scene):
    loaded = scene(
        """<render size="400 200" samples="8" integrator="normals"/> <render seed="9223372036854775807"/>
        <orthographic-camera position="0,0, 5" look-at=" 0 0 -1 " height="3e0"/> <sky/>""",
        root='version="1" up="z"',
    )
    assert loaded.settings == {"size": (400, 200), "samples": 8, "integrator": "normals", "seed": 2**63 - 1}
    assert (type(loaded.camera), loaded.camera.look_at, loaded.camera.height) == (ht.OrthographicCamera, (0, 0, -1), 3)
    assert (type(loaded.background), loaded.up) == (ht.Sky, "z")
    assert scene('<render size="4x3"/>').settings == {"size": (4, 3)}


@pytest.mark.parametrize(
    ("text", "linear"),
    [("0.1 0.2 0.3", (0.1, 0.2, 0.3)), (".5", (0.5,) * 3), ("red", (1, 0, 0)), ("#0080ff", (0, 0.21586, 1))],
)
def test_numbers_are_linear_and_names_are_srgb(scene, text, linear):
    loaded = scene(f'<background color="{text}"/><sphere color="{text}"/>')
    assert loaded.background == pytest.approx(linear, abs=1e-5)
    assert hit_from_above(loaded).material.albedo == pytest.approx(linear, abs=1e-5)


def test_a_reference_may_come_first_and_shares_its_target(scene):
    first, second, third = scene(
        """<sphere material="gold"/> <sphere><use ref="gold"/></sphere> <sphere><dielectric ior="2"/></sphere>
        <metal id="gold" fuzz="0.25"/>"""
    ).world
    assert first.material is second.material
    assert (first.material.fuzz, third.material.ior) == (0.25, 2)


@pytest.mark.parametrize(("override", "own"), [("false", ht.Dielectric), ("true", ht.Metal)])
def test_a_groups_material_goes_to_members_without_their_own(scene, override, own):
    members = '<sphere/><sphere center="5 0 0"><dielectric/></sphere>'
    loaded = scene(f'<group override="{override}">{members}<metal/></group>')
    assert (type(hit_from_above(loaded).material), type(hit_from_above(loaded, x=5).material)) == (ht.Metal, own)


@pytest.mark.parametrize(
    "steps",
    [
        '<scale by="2"/><rotate axis="0 0 1" degrees="90"/><translate by="10 0 0"/>',
        '<translate by="0 -5 0"/><rotate axis="0 0 -1" degrees="-90"/><scale by="2 2 2"/>',
        '<matrix rows="0 -2 0 10  2 0 0 0  0 0 2 0  0 0 0 1"/>',
        '<matrix rows="0 -2 0 10; 2 0 0 0; 0 0 2 0"/>',
        '<matrix rows="0 -2 0, 2 0 0, 0 0 2"/><translate by="10 0 0"/>',
    ],
)
@pytest.mark.parametrize(
    "parent",
    [
        '<box min="0 0 0" max="1 2 3">{}</box>',
        '<group><box min="0 0 0" max="1 2 3"/>{}</group>',
        '<define><box id="b" min="0 0 0" max="1 2 3"/></define><use ref="b" name="mine">{}</use>',
    ],
)
def test_transforms_apply_to_their_whole_parent_in_the_order_written(scene, parent, steps):
    assert scene(parent.format(steps)).world.bounds() == ((6, 0, 0), (10, 2, 6))


def test_what_is_defined_shows_only_where_used(scene):
    loaded = scene(
        """<define>
          <sphere id="ball"><translate by="3 0 0"/></sphere>
          <camera id="near" position="0 0 1"/> <camera id="far" position="0 0 9"/>
        </define>
        <use ref="ball" color="blue" name="moved"><translate by="0 4 0"/></use> <use ref="far"/>"""
    )
    assert loaded.world.bounds() == ((2, 3, -1), (4, 5, 1))
    assert hit_from_above(loaded, 3, 4).material.albedo == (0, 0, 1)
    assert ([member.name for member in loaded.world], loaded.camera.position) == (["moved"], (0, 0, 9))


def test_paths_are_relative_to_the_file_that_holds_them(scene, write, tmp_path):
    write(r'<model file="..\my pièces\a.OBJ" material="red"/><metal id="own"/>', "my pièces/part.xml")
    (tmp_path / "my pièces/a.OBJ").write_text(TRIANGLE)
    loaded = scene(
        """<lambertian id="red" albedo="red"/>
        <group><include file="my pièces/part.xml"/><translate by="0 0 7"/></group>
        <include file="my pièces/part.xml"/> <model file="my pièces/a.OBJ"><translate by="5 0 0"/></model>"""
    )
    placed, plain = hit_from_above(loaded, 0.2, 0.2), hit_from_above(loaded, 5.2, 0.2)
    assert (placed.point.z, placed.material.albedo, plain.material) == (pytest.approx(7), (1, 0, 0), None)
    assert placed.shape is plain.shape
    assert next(iter(loaded.world)).child.material is None, "the included file's metal is only a definition"


def test_semicolons_make_the_array_form(scene):
    spheres, one, greys = scene(
        """<sphere center="0 0 0; 5 0 0; 9 0 0" radius="1; 2; 3;" color="red; lime; #00f"/>
        <sphere radius="2;"/> <sphere radius="1;2;3" color="0.25; 0.5; 0 0 1"/>"""
    ).world
    assert (spheres.center[:, 0].tolist(), spheres.radius.tolist()) == ([0, 5, 9], [1, 2, 3])
    assert (spheres.material.albedo.tolist(), one.radius.tolist()) == (np.eye(3).tolist(), [2])
    assert greys.material.albedo.tolist() == [[0.25] * 3, [0.5] * 3, [0, 0, 1]]


def test_arrays_can_come_from_npy_files(scene, tmp_path):
    values = np.arange(6.0).reshape(2, 3)
    np.save(tmp_path / "values.npy", np.asfortranarray(values))
    (probe,) = scene('<xml-probe center="values.npy" heights="values.npy"/>').world
    assert probe.center.tolist() == probe.heights.array.tolist() == values.tolist()


def test_a_mesh_written_in_place(scene):
    loaded = scene(
        '<mesh vertices="0 0 1  2 0 1  0 2 1" faces="0 1 2" uvs="0 0; 1 0; 0 0.5" normals="smooth" color="red"/>'
    )
    hit = hit_from_above(loaded, 0.5, 1)
    assert (hit.t, hit.uv, hit.normal, hit.material.albedo) == (99, (0.25, 0.25), (0, 0, 1), (1, 0, 0))


def test_a_users_class_has_its_element_with_every_kind_of_field(scene):
    first, second = scene(
        """<xml-probe far-end="1 2 3" sides="5" hollow="True" style="round" heights="1 2; 3 4.5" R="3" r="2"/>
        <xml-probe style="2" heights="1 2 3" hollow="true; false"/>"""
    ).world
    assert (type(first), first.far_end, first.sides, first.hollow) == (XMLProbe, (1, 2, 3), 5, True)
    assert (first.style, first.heights.array.tolist(), first.R, first.r) == ("Round", [[1, 2], [3, 4.5]], 3, 2)
    assert (second.style, second.heights.shape, second.hollow.tolist()) == (2, (3,), [True, False])


@pytest.mark.parametrize(
    ("name", "tag"),
    [("PointLight", "point-light"), ("SDFBox", "sdf-box"), ("Star3D", "star3d"), ("My_Shape", "my-shape")],
)
def test_element_names(name, tag):
    assert element_name(name) == tag


def test_the_latest_users_class_hides_a_built_in(write):
    # In another process, since the classes would go on hiding the built-ins from other tests.
    script = """
import sys, hittable as ht
class Sphere(ht.Sphere): pass
replaced = Sphere
class Sphere(ht.Plane): pass
class Scale(ht.Sphere): pass
assert [type(shape) for shape in ht.load(sys.argv[1]).world] == [Sphere, Scale]
"""
    subprocess.run([sys.executable, "-c", script, write("<sphere/><scale/>")], check=True)


def test_a_class_that_lacks_a_method_says_which(scene):
    class XMLUnfinished(ht.Material):
        pass

    with pytest.raises(ht.HittableError, match=f"line 2: {XMLUnfinished.__name__} must define scatter"):
        scene("<sphere><xml-unfinished/></sphere>")


@pytest.mark.parametrize(
    ("declaration", "encoding"),
    [
        ("", "utf-8-sig"),
        ("", "utf-16"),
        (' <?xml version="1.0" encoding="UTF-16"?>', "utf-16"),
        ('<?xml version="1.0" encoding="UTF-8"?>', "utf-16"),
        ('\r\n <?xml version="1.0" encoding="ISO-8859-1"?>\r\n', "latin-1"),
    ],
)
def test_files_as_people_save_them(tmp_path, declaration, encoding):
    text = f"{declaration}<hittable>\r\n\t<sphere name='café'\r\n center='1\t2\r\n3'></sphere>\r\n</hittable>"
    (tmp_path / "MY SCENE.XML").write_bytes(text.encode(encoding))
    (sphere,) = ht.load(str(tmp_path / "MY SCENE.XML")).world
    assert (sphere.name, sphere.center) == ("café", (1, 2, 3))


def test_the_manuals_scene_loads(tmp_path):
    manual = (Path(__file__).parents[3] / "docs/xml.md").read_text(encoding="utf-8")
    (tmp_path / "scene.xml").write_text(re.search(r"```xml\n(<hittable.*?)```", manual, re.DOTALL)[1])
    (tmp_path / "bunny.obj").write_text(TRIANGLE)
    assert [member.name for member in ht.load(tmp_path / "scene.xml").world] == [None, "gold ball", None, "pair"]
