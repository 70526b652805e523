import io

import numpy as np
import pytest
from cad_files import CORNERS, FACES, linear, model_3mf, tetrahedron_3mf, write_3mf
from PIL import Image
from pytest import approx

import hittable as ht
from hittable.errors import FileError
from hittable.formats.threemf import package
from hittable.rendering.plain.materials import at_hit

GREY = [0.7] * 3
BASES = (
    '<basematerials id="5"><base name="a" displaycolor="#FF8000"/><base name="b" displaycolor="#0000ff33"/>'
    "</basematerials>"
)
COLORS = (
    '<m:colorgroup id="6"><m:color color="#FF0000"/><m:color color="#00FF0080"/><m:color color="#0000FF"/>'
    "</m:colorgroup>"
)
TEXTURE = (
    '<m:texture2d id="7" path="/3D/Textures/a%20b.png" contenttype="image/png" filter="nearest" tilestyleu="mirror"/>'
    '<m:texture2dgroup id="8" texid="7"><m:tex2coord u="0" v="0"/><m:tex2coord u="0" v="2"/><m:tex2coord u="2" v="0"/>'
    "</m:texture2dgroup>"
)


@pytest.fixture
def load(tmp_path):
    def load(*arguments, entries=None, **keywords):
        return ht.load(write_3mf(tmp_path / "a.3mf", model_3mf(*arguments, **keywords), entries))

    return load


def png():
    """Red and green above blue and clear white."""
    file, pixels = io.BytesIO(), [[(255, 0, 0, 255), (0, 255, 0, 255)], [(0, 0, 255, 255), (255, 255, 255, 0)]]
    Image.fromarray(np.array(pixels, np.uint8)).save(file, "png")
    return {"3D/Textures/a b.png": file.getvalue()}


def seen(scene, face=0, at=(0.2, 0.2)):
    """Return the albedo and the opacity of one of the tetrahedron's faces, in a unit of metres."""
    origin, direction = [
        ((*at, -1), (0, 0, 1)),
        ((at[0], -1, at[1]), (0, 1, 0)),
        ((-1, *at), (1, 0, 0)),
        ((*at, 2), (0, 0, -1)),
    ][face]
    hit = scene.world.hit(ray := ht.Ray(origin, direction))
    if hit.material is None:
        return [*hit.color, 1.0]
    return [*at_hit(hit.material, hit).albedo_at(ray, hit), hit.material.opacity]


def test_the_sample_has_its_size_name_and_colour(data):
    scene = ht.load(data / "cad/featuretype.3MF")
    (part,) = scene.world
    assert (part.name, scene.up, len(part.child.faces)) == ("Cut-Extrude6", "z", 2208)
    assert np.ravel(part.bounds()) == approx(0.0254 * np.array([-2.5, -1.25, 0, 2.5, 1.25, 1.375]), abs=1e-9)
    assert part.child.material.albedo == approx(linear(0xCA, 0xD1, 0xEE))
    assert part.child.material.opacity == 1  # though its alpha is 00


@pytest.mark.parametrize(
    ("unit", "metres"),
    [
        ("", 1e-3),
        *((f'unit="{name}"', size) for name, size in [("micron", 1e-6), ("centimeter", 0.01), ("foot", 0.3048)]),
    ],
)
def test_units_become_metres_and_vertices_keep_their_numbers(load, unit, metres):
    (part,) = load(tetrahedron_3mf(), '<item objectid="1" transform="1 0 0 0 1 0 0 0 1 5 0 0"/>', unit).world
    assert np.ravel(part.bounds()) == approx(metres * np.array([5, 0, 0, 6, 1, 1]))
    assert np.array_equal(part.child.vertices, CORNERS) and np.array_equal(part.child.faces, FACES)
    assert part.child.material is None


def test_components_share_a_mesh_under_their_whole_transforms(load):
    pair = (
        '<object id="3" name="pair"><components><component objectid="1" transform="2 0 0 0 1 0 0 0 1 10 0 0"/>'
        '<component objectid="2"/></components></object>'
    )
    objects = tetrahedron_3mf() + tetrahedron_3mf('id="2" name="tip\u200b"') + tetrahedron_3mf('id="9"') + pair
    turned = '<item objectid="3" transform="0 1 0 -1 0 0 0 0 1 0 0 7"/>'  # x goes to y
    parts = list(load(objects, turned + '<item objectid="1"/>').world)
    assert [part.name for part in parts] == ["pair", "tip\ufffd", None]
    assert np.ravel(parts[0].bounds()) == approx([-1, 10, 7, 0, 12, 8])
    assert parts[0].child is parts[2].child


def test_a_mirrored_object_still_faces_outward(load):
    world = load(tetrahedron_3mf(), '<item objectid="1" transform="-1 0 0 0 1 0 0 0 1 0 0 0"/>').world
    assert world.hit(ht.Ray((-0.2, 0.2, -1), (0, 0, 1))).front_face
    assert not world.hit(ht.Ray((-0.2, 0.2, 0.2), (0, 0, 1))).front_face


def test_another_model_in_the_archive_has_its_own_ids_and_unit(load):
    other = model_3mf(BASES + tetrahedron_3mf('id="1" pid="5" pindex="0"'), "", 'unit="centimeter"')
    holder = '<object id="1"><components><component p:path="/3D/Objects/o.model" objectid="1"/></components></object>'
    (part,) = load(holder, attributes='requiredextensions="p"', entries={"3D/Objects/o.model": other}).world
    assert part.bounds()[1] == approx([0.01] * 3)
    assert part.child.material.albedo == approx(linear(255, 128, 0))


def test_triangles_take_their_own_properties_or_else_their_objects(load):
    own = ["", 'p1="1"', 'pid="6" p1="1" p2="2"', 'pid="6"']
    scene = load(BASES + COLORS + tetrahedron_3mf('id="1" pid="5" pindex="0"', own))
    orange = [*linear(255, 128, 0), 1]
    expected = [orange, [0, 0, 1, 0.2], [0, 1, 0, 1], orange]  # a colour group's alpha is not opacity
    assert np.array([seen(scene, face) for face in range(4)]) == approx(np.array(expected))
    assert len(next(iter(scene.world)).child.faces) == 4  # one solid, whatever its colours


def test_corners_with_different_colours_make_a_gradient(load):
    scene = load(COLORS + tetrahedron_3mf(properties=['pid="6" p1="0" p2="1" p3="2"', 'pid="6" p1="2"', "", ""]))
    assert seen(scene, 0, (0.2, 0.3)) == approx([0.5, 0.3, 0.2, 1])
    assert seen(scene, 1) == approx([0, 0, 1, 1]) and seen(scene, 2) == approx([*GREY, 1])


def test_a_texture_starts_at_its_bottom_left_and_is_tiled_as_asked(load):
    own = ['pid="8" p1="0" p2="1" p3="2"', 'pid="6" p1="0"', "", ""]
    scene = load(COLORS + TEXTURE + tetrahedron_3mf(properties=own), entries=png())
    expected = {(0.1, 0.1): [0, 0, 1], (0.1, 0.4): [1, 0, 0], (0.4, 0.4): [0, 1, 0], (0.4, 0.1): [1, 1, 1]}
    for at, color in (expected | {(0.6, 0.3): [0, 1, 0], (0.1, 0.6): [0, 0, 1]}).items():
        assert seen(scene, 0, at) == approx([*color, 1])
    assert seen(scene, 1) == approx([1, 0, 0, 1])


def test_layers_show_through_the_clear_part_of_a_texture(load):
    multis = "".join(f'<m:multi pindices="0 1 {corner}"/>' for corner in range(3))
    layers = f'<m:multiproperties id="9" pids="5 6 8">{multis}</m:multiproperties>'
    mesh = tetrahedron_3mf(properties=['pid="9" p1="0" p2="1" p3="2"', "", "", ""])
    scene = load(BASES + COLORS + TEXTURE + layers + mesh, entries=png())
    under = np.multiply(linear(255, 128, 0), 127 / 255) + np.multiply([0, 1, 0], 128 / 255)
    assert seen(scene, 0, (0.4, 0.1))[:3] == approx(under)
    assert seen(scene, 0, (0.1, 0.1))[:3] == approx([0, 0, 1])


def test_a_composite_mixes_its_bases_in_proportion(load):
    composites = (
        '<m:compositematerials id="9" matid="5" matindices="1 0"><m:composite values="0.1 0.3"/></m:compositematerials>'
    )
    scene = load(BASES + composites + tetrahedron_3mf('id="1" pid="9" pindex="0"'))
    assert seen(scene) == approx([0.75, 0.75 * linear(128)[0], 0.25, 0.8])


@pytest.mark.parametrize(
    ("resources", "own", "warning"),
    [
        ("", 'pid="4" p1="0"', "properties that the file lacks.*: group 4"),
        (COLORS, 'pid="6" p1="3"', "properties that the file lacks.*: group 6"),
        (COLORS.replace("#FF0000", "red"), 'pid="6" p1="0"', "not like #RRGGBB are left out: line 3"),
        (TEXTURE, 'pid="8" p1="0"', "missing textures are left out: '/3D/Textures/a%20b.png'"),
        ("", 'paint_color="8"', "painted in a slicer"),
    ],
)
def test_a_flaw_in_the_colours_costs_only_a_warning(load, resources, own, warning):
    with pytest.warns(ht.HittableWarning, match=warning):
        (part,) = load(resources + tetrahedron_3mf(properties=[own] * 4)).world
    assert len(part.child.faces) == 4 and part.child.material is None


def test_an_optional_beam_lattice_is_named_in_a_warning(load):
    with pytest.warns(ht.HittableWarning, match="skipped: <beamlattice>"):
        load(tetrahedron_3mf().replace("</mesh>", "<b:beamlattice/></mesh>"))


def test_a_slicers_broken_settings_cost_only_a_warning(load):
    with pytest.warns(ht.HittableWarning, match="settings cannot be read"):
        (part,) = load(tetrahedron_3mf(), entries={"Metadata/model_settings.config": "<config a='&'/>"}).world
    assert len(part.child.faces) == 4


def test_prusaslicers_modifiers_are_left_out(load):
    corners, faces = CORNERS + [(9 * x, 9 * y, 9 * z) for x, y, z in CORNERS], FACES + (np.array(FACES) + 4).tolist()
    volumes = "".join(
        f'<volume firstid="{first}" lastid="{first + 3}"><metadata key="volume_type" value="{kind}"/></volume>'
        for first, kind in ((0, "ModelPart"), (4, "ParameterModifier"))
    )
    settings = f'<config><object id="1"><metadata key="name" value="lid"/>{volumes}</object></config>'
    mesh = tetrahedron_3mf(properties=[""] * 8, corners=corners, faces=faces)
    (part,) = load(mesh, entries={"Metadata/Slic3r_PE_model.config": settings}).world
    assert (part.name, part.bounds()[1]) == ("lid", (1, 1, 1))


def extruder(number):
    return f'<metadata key="extruder" value="{number}"/>'


def test_prusaslicers_volumes_have_their_extruders_or_filaments_colours(load):
    volumes = "".join(
        f'<volume firstid="{k}" lastid="{k}">{extruder(own)}{more}</volume>'
        for k, own, more in ((0, 1, '<metadata key="volume_type" value="SupportBlocker"/>'), (1, 1, ""), (2, 0, ""))
    )
    entries = {
        "Metadata/Slic3r_PE_model.config": f'<config><object id="1">{extruder(2)}{volumes}</object></config>',
        "Metadata/Slic3r_PE.config": '; extruder_colour = #FF0000;""\r\n; filament_colour = #00FF00;#0000FF\r\n',
    }
    (part,) = load(tetrahedron_3mf(), entries=entries).world
    assert part.child.material.albedo.tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 1]]


def test_bambu_studios_parts_have_their_filaments_colours_unless_they_have_their_own(load):
    components = "".join(f'<component objectid="{k}"/>' for k in (1, 2, 3))
    objects = BASES + tetrahedron_3mf() + tetrahedron_3mf('id="2"') + tetrahedron_3mf('id="3" pid="5" pindex="0"')
    objects += f'<object id="4"><components>{components}</components></object>'
    entries = {
        "Metadata/model_settings.config": f'<config><object id="4"><part id="2">{extruder(2)}</part></object></config>',
        "Metadata/project_settings.config": '{"filament_colour": ["#FF0000", "#0000FFFF"]}',
    }
    parts = load(objects, '<item objectid="4"/>', entries=entries).world
    np.testing.assert_allclose([x.child.material.albedo for x in parts], [(1, 0, 0), (0, 0, 1), (1, 0.21586, 0)], 1e-4)


@pytest.mark.parametrize("text", ["{", "[]", '{"filament_colour": [1]}'])
def test_a_slicers_broken_print_settings_cost_only_the_colours(load, text):
    with pytest.warns(ht.HittableWarning, match="filaments' colours are not shown"):
        (part,) = load(tetrahedron_3mf(), entries={"Metadata/project_settings.config": text}).world
    assert part.child.material is None


def test_bambu_studios_negative_parts_are_left_out_with_a_warning(load):
    holder = '<object id="3"><components><component objectid="1"/><component objectid="2"/></components></object>'
    parts = '<part id="1" subtype="negative_part"/><part id="2" subtype="normal_part"/>'
    settings = f'<config><object id="3">{parts}</object></config>'
    objects = tetrahedron_3mf() + tetrahedron_3mf('id="2" name="body"') + holder
    with pytest.warns(ht.HittableWarning, match="negative volumes are not cut out"):
        scene = load(objects, '<item objectid="3"/>', entries={"Metadata/model_settings.config": settings})
    assert [part.name for part in scene.world] == ["body"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_the_model_is_found_by_its_relationship_in_any_encoding(tmp_path, encoding):
    model = model_3mf(tetrahedron_3mf('id="1" name="Fuß"')).encode(encoding)
    (part,) = ht.load(write_3mf(tmp_path / "a.3MF", model, name="3d/My part.model", target="3D/my%20part.model")).world
    assert part.name == ("Fu\ufffd" if encoding == "latin-1" else "Fuß")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('x="1"', 'x="1,5"', "3dmodel.model, line 5: x of <vertex> must be numbers such as -1.5, not '1,5'"),
        ('x="1"', "", "line 5: <vertex> needs the attribute 'x'"),
        ('x="1"', 'x="nan"', "vertex 1 of this object: a position must be finite"),
        ('v2="2"', 'v2="4"', "triangle 0 of this object: there is no vertex 4"),
        ('v2="2"', 'v2="-1"', "there is no vertex -1"),
        ('v2="2"', 'v2="4294967298"', "line 9: v2 of <triangle> must be one number, within range"),
        ('objectid="1"', 'objectid="2"', "there is no object 2"),
        ('objectid="1"', 'objectid="1" p:path="/b.model"', "there is no '/b.model' in its archive"),
        ('objectid="1"', 'objectid="1" transform="1 0 0"', "transform must be 12 numbers, not 3"),
        ('<item objectid="1"/>', "", "no surfaces in it; its <build> has no items"),
        ("</mesh>", '</mesh><components><component objectid="1"/></components>', "an object holds itself"),
        ("</resources>", '<object id="1"/></resources>', "another resource has the id 1"),
        ('"meter"', '"yard"', "unit must be one of"),
        ("<model ", '<model requiredextensions="m b" ', "requires the extension '.*beamlattice"),
        ("<model ", '<!DOCTYPE model [<!ENTITY a "b">]><model ', "DOCTYPE"),
        ("</model>", "", "not well-formed XML"),
    ],
)
def test_a_fault_is_refused_with_its_place(tmp_path, old, new, message):
    with pytest.raises(FileError, match=rf"a\.3mf.*{message}"):
        ht.load(write_3mf(tmp_path / "a.3mf", model_3mf(tetrahedron_3mf()).replace(old, new, 1)))


def test_components_that_multiply_past_the_limit_are_refused_before_they_are_made(load):
    levels = (f'<component objectid="{k}"/>' * 2 for k in range(1, 41))
    holders = "".join(f'<object id="{k}"><components>{both}</components></object>' for k, both in enumerate(levels, 2))
    with pytest.raises(FileError, match=f"{2**40:,} instances"):
        load(tetrahedron_3mf() + holders, '<item objectid="41"/>')


def test_an_archive_that_expands_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr(package, "FREE_BYTES", 2**20)
    with pytest.raises(FileError, match="expand past the limit of 1 MB"):
        load(tetrahedron_3mf() + " " * 2**21)


def test_a_cut_or_corrupted_archive_is_refused_or_read_right(tmp_path):
    path = write_3mf(tmp_path / "a.3mf", model_3mf(tetrahedron_3mf()))
    whole = path.read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(FileError, match="ZIP archive"):
            ht.load(path)
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x49]) + whole[place + 1 :])
        try:
            (part,) = ht.load(path).world
        except FileError:
            continue
        assert np.array_equal(part.child.vertices, CORNERS) and np.array_equal(part.child.faces, FACES)
