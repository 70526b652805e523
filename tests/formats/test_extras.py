"""The kinds of model that need an extra: in scene files, in run.py, and in what other models import."""

import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from cad_files import LAS_POINTS, Step, las, model_3mf, tetrahedron_3mf, write_3mf

import hittable as ht
from hittable.extras import REQUIREMENTS, install_advice

extras_for = runpy.run_path(str(Path(__file__).parents[2] / "run.py"))["extras_for"]


def test_a_scene_file_places_each_kind_and_can_be_saved_again(tmp_path, scene):
    write_3mf(tmp_path / "a.3mf", model_3mf(tetrahedron_3mf()))
    (step := Step("INCH")).tetrahedron("tip", (255, 0, 0), (0, 0, 255))
    step.write(tmp_path / "a.stp")
    (tmp_path / "a.las").write_bytes(las(intensity=[1, 2, 3]))
    loaded = scene('<model file="a.3mf"/><model file="a.stp"/><model file="a.las"/>')
    ht.save(loaded, tmp_path / "again.xml")
    printed, part, cloud = ht.load(tmp_path / "again.xml").world
    assert (printed.bounds()[1].x, part.bounds()[1].x, part.name) == (1, pytest.approx(0.0254), "tip")
    assert (cloud.center == LAS_POINTS).all()


def test_run_installs_the_extras_that_files_need_even_through_scenes(write):
    write('<model file="parts\\a.STP"/><include file="../outer.xml"/>', "sub/inner.xml")
    outer = write('<include file="sub/inner.xml"/>', "outer.xml")
    assert extras_for(["render", str(outer), "--denoise"]) == {"cad", "denoise"}
    assert extras_for(["view", "scan.LAZ"]) == {"lidar", "view"}
    assert extras_for(["render", "a.stl", "a.3mf", "gone.xml", str(write("<", "broken.xml"))]) == set()


def test_loading_an_stl_imports_none_of_these_readers(tmp_path):
    facet = "facet normal 0 0 1 outer loop vertex 0 0 0 vertex 1 0 0 vertex 0 1 0 endloop endfacet"
    (tmp_path / "a.stl").write_text(f"solid a\n{facet}\nendsolid a\n")
    program = "import sys, hittable; hittable.load('a.stl'); print(*sys.modules)"
    said = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    words = {word for module in said.stdout.split() for word in module.split(".")}
    assert "stl" in words and not words & {"cascadio", "laspy", "lazrs", "threemf", "step", "las", "isolation"}
    assert not {"hittable.rendering.render_job", "hittable.formats.xml.scene"} & set(said.stdout.split())


def test_the_advice_names_this_python_and_the_packages_of_each_extra(monkeypatch):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    declared = {
        extra: [line.partition(";")[0] for line in lines]
        for extra, lines in project["optional-dependencies"].items()
        if extra not in ("test", "lint", "benchmark", "emulate")
    }
    assert declared == REQUIREMENTS
    monkeypatch.setattr(sys, "executable", "/my venv/python")
    assert install_advice("gltf", only="meshopt").endswith(': "/my venv/python" -m pip install "meshopt>=0.1"')
