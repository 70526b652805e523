"""What the command does without tracing a ray."""

import importlib.metadata
import os
import re

import pytest


def test_help_imports_neither_numpy_nor_rich(process):
    status, out, err = process("--help", python_options=["-X", "importtime"])
    imported = set(re.findall(r"\| +(\w+)$", err, re.MULTILINE))
    assert (status, imported & {"typer", "numpy", "rich", "lxml"}) == (0, {"typer"})
    assert {"render", "info", "list"} <= set(out.split())


def test_the_version_is_the_installed_packages(hittable):
    assert hittable("--version") == (0, f"hittable {importlib.metadata.version('hittable')}\n", "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("render", "Missing argument"),
        ("rendr a.xml", "rendr"),
        ("render a.xml --smaples 4", "--samples"),
        ("render a.xml --size 640", "640x480"),
        ("render a.xml --size 0x4", "width"),
        ("render a.xml --samples many", "--samples"),
        ("render a.xml --samples 0", "samples must be"),
        ("render a.xml --integrator normal", "did you mean 'normals'?"),
        ("render a.xml b.xml -o out.png", "{name}"),
        ("render a.xml sub/A.obj", "would both be saved as"),
        ("render a.xml -o sub/../{name}.xml", "overwrite the input"),
    ],
)
def test_bad_usage_has_status_2(hittable, arguments, cause):
    status, out, err = hittable(*arguments.split())
    assert (status, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize("command", ["render", "info"])
def test_bad_input_has_status_1_and_one_line(hittable, write, command):
    expected = "error: a.xml, line 2: unknown element <shpere>; did you mean 'sphere'?\n"
    assert hittable(command, write("a.xml", "<shpere/>")) == (1, "", expected)
    assert os.listdir() == ["a.xml"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("-o nowhere/a.png", "no folder"), ("-o a.gif", ".png"), ("missing.xml", "missing.xml: there is no such file")],
)
def test_every_path_is_checked_before_the_first_scene_is_read(hittable, write, arguments, cause):
    status, _, err = hittable("render", write("a.xml", "<broken"), *arguments.split())
    assert status == 1
    assert cause in err


def test_names_are_printed_as_text(hittable):
    _, _, err = hittable("info", "[bold]\x1b[2J\u202e\udcff[].xml")
    assert "[bold]\\x1b[2J\\u202e\\udcff[].xml" in err


def test_list_shows_each_class_with_its_element(hittable):
    status, out, _ = hittable("list")
    assert status == 0
    assert re.search(r'OrthographicCamera +<orthographic-camera position look-at="0 0 0"', out)
    assert "AimedCamera" not in out


@pytest.mark.parametrize("name", ["OrthographicCamera", "orthographic-camera"])
def test_list_describes_one_class(hittable, name):
    status, out, _ = hittable("list", name)
    assert status == 0
    assert re.search(r"position +point, between .* +required\n +look-at +point, between .* +default 0 0 0", out)


def test_list_suggests_a_class(hittable):
    status, _, err = hittable("list", "Spehre")
    assert status == 1
    assert "did you mean 'Sphere'?" in err
