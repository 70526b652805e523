import sys

import numpy as np
import pytest
from cad_files import Step, linear
from pytest import approx

import hittable as ht
from hittable.errors import FileError
from hittable.formats.named_files import NamedFiles


def tetrahedron(unit="MILLI", **colors):
    step = Step(unit)
    step.tetrahedron("tip", **colors)
    return step


def holder_of(*files):
    step = Step()
    step.assembly(
        "top", *((step.external(f"stub {k}", file), step.frame((10 * k, 0, 0))) for k, file in enumerate(files))
    )
    return step


def test_the_sample_agrees_with_its_3mf_twin_and_nothing_is_printed(data, capfd):
    scene, twin = (ht.load(data / f"cad/featuretype.{suffix}") for suffix in ("STEP", "3MF"))
    ((part,), (other,)) = scene.world, twin.world
    assert (part.name, scene.up) == ("featuretype", "z")
    assert np.ravel(part.bounds()) == approx(np.ravel(other.bounds()), abs=1e-8)
    assert part.child.material.albedo == approx(other.child.material.albedo, abs=1e-6)
    for x, y in np.random.default_rng(0).uniform((-0.06, -0.03), (0.06, 0.03), (20, 2)):
        ours, theirs = (each.hit(ht.Ray((x, y, 1), (0, 0, -1))) for each in (part, other))
        assert (ours and ours.t) == approx(theirs and theirs.t, abs=1e-4)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("unit", "metres"), [("MILLI", 1e-3), ("", 1), ("INCH", 0.0254)])
def test_units_become_metres(tmp_path, unit, metres):
    (part,) = ht.load(tetrahedron(unit).write(tmp_path / "a.stp")).world
    assert np.ravel(part.bounds()) == approx([0, 0, 0, metres, metres, metres])
    assert part.child.material is None


def test_a_part_with_several_colours_is_one_solid(tmp_path):
    step = tetrahedron("", color=(255, 128, 0), slope_color=(0, 0, 200), transparency=0.25)
    (part,) = ht.load(step.write(tmp_path / "a.step")).world
    below, above = (part.hit(ht.Ray((0.2, 0.2, -z), (0, 0, z))) for z in (2, -2))
    assert below.material.albedo == approx(linear(255, 128, 0), abs=1e-6)
    assert above.material.albedo == approx(linear(0, 0, 200), abs=1e-6)
    assert below.material.opacity == approx(0.75)
    assert below.front_face and above.front_face and part.child._is_closed


def test_an_assemblys_parts_are_named_placed_and_shared(tmp_path):
    step = Step()
    tip = step.tetrahedron(r"Fu\X2\00DF\X0\ /* 1 */")
    inner = step.assembly("inner", (tip, step.frame((10, 0, 0))))
    step.assembly("outer", (inner, step.frame((0, 0, 7), x=(0, 1, 0))), (tip, step.frame()))
    turned, plain = ht.load(step.write(tmp_path / "a.step")).world
    assert turned.name == plain.name == "Fuß /* 1 */" and turned.child is plain.child
    assert 1000 * np.ravel(turned.bounds()) == approx([-1, 10, 7, 0, 11, 8], abs=1e-5)


def test_curved_faces_are_as_fine_at_any_size(tmp_path):
    step = Step()
    step.assembly("balls", *((step.ball(f"r{radius}", radius), step.frame()) for radius in (0.5, 5e4)))
    for part, radius in zip(ht.load(step.write(tmp_path / "a.step")).world, (5e-4, 50), strict=True):
        mesh = part.child
        assert mesh.normals == approx(mesh.vertices / radius, abs=1e-3)
        assert np.linalg.norm(mesh.vertices[mesh.faces].mean(axis=1), axis=1).min() > 0.99 * radius
        assert len(mesh.faces) < 10_000


def test_parts_in_other_files_are_read_with_their_own_units(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where Open CASCADE looks for them too
    tetrahedron("INCH").write(tmp_path / "fuß.stp")
    holder_of(r"C:\\work\\FU\X\DF.stp").write(tmp_path / "inner.stp")
    path = holder_of("gone.stp", "inner.stp", "inner.stp").write(tmp_path / "a.step")
    with pytest.warns(ht.HittableWarning, match=r"files are missing are left out: 'gone\.stp'"):
        parts = list(ht.load(path).world)
    assert [1000 * part.bounds()[1].x for part in parts] == approx([35.4, 45.4])
    assert {file.name.lower() for file in NamedFiles({}).of(path)} == {"gone.stp", "inner.stp", "fuß.stp"}


def test_a_file_that_holds_itself_is_refused(tmp_path):
    with pytest.raises(FileError, match="holds itself"):
        ht.load(holder_of("a.step").write(tmp_path / "a.step"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_as_windows_saves_it(tmp_path, encoding):
    text = "/* it's =FACE_SURFACE( */\n" + tetrahedron().text()
    (tmp_path / "a.step").write_text(text, encoding=encoding, newline="\r\n")
    (part,) = ht.load(tmp_path / "a.step").world
    assert len(part.child.faces) == 4


def test_a_face_that_open_cascade_drops_is_counted_in_a_warning(tmp_path, capfd):
    (tmp_path / "a.step").write_text(tetrahedron().text().replace("=PLANE(", "=PLAIN(", 1))
    with pytest.warns(ht.HittableWarning) as caught:
        (part,) = ht.load(tmp_path / "a.step").world
    assert len(part.child.faces) == 3 and any("left out: 1 of 4" in str(each.message) for each in caught)
    assert capfd.readouterr() == ("", "")


def test_a_file_that_is_cut_short_is_refused_quietly_with_its_line(tmp_path, capfd):
    (tmp_path / "a.step").write_text("\n".join(tetrahedron().text().splitlines()[:30])[:-5])
    with pytest.raises(FileError, match=r"a\.step, line 30: unexpected end of file"):
        ht.load(tmp_path / "a.step")
    assert capfd.readouterr() == ("", "")


def test_files_without_a_shape_are_refused(tmp_path):
    (tmp_path / "a.step").write_text("solid a\n")
    with pytest.raises(FileError, match="it is not STEP"):
        ht.load(tmp_path / "a.step")
    with pytest.raises(FileError, match="no shape"):
        ht.load(Step().write(tmp_path / "a.step"))


def test_a_missing_extra_gives_the_line_that_installs_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cascadio", None)
    with pytest.raises(FileError, match=r'a\.step: it needs cascadio.*pip install "cascadio'):
        ht.load(tetrahedron().write(tmp_path / "a.step"))
