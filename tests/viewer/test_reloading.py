"""Saving the scene, the files that it uses, and plugins."""

import os
from pathlib import Path

import PIL.Image

STAGE = '<render size="16 16"/><background color="0"/><camera position="0 0 4"/>'
PLUGIN = """import hittable as ht
from hittable.kernel import Vec3
from shades.red import RED

print("a plugin may print")

class {name}(ht.Texture):
    def value_at(self, hit):
        return Vec3(RED, {green}, 0.0)
"""


def ball(color):
    return f'<sphere center="0 0 0" radius="1"><emissive emission="{color}"/></sphere>'


def test_a_scene_that_starts_broken_and_whose_parts_come_and_go(view, write, open_tab):
    tab = open_tab(view(write("scene.xml", STAGE + '\n<include file="parts/ball.xml"/>')))
    tab.until_error_has("ball.xml: there is no such file")
    assert not tab.frame
    write("parts/ball.xml", ball("1 0 0"))
    tab.until_middle_is(255, 0, 0)
    assert tab.status["error"] is None

    os.replace(write("parts/ball.xml.draft", ball("0 1 0")), "parts/ball.xml")
    tab.until_middle_is(0, 255, 0)
    os.remove("scene.xml")
    tab.until_error_has("scene.xml: there is no such file")
    tab.send("pan", 1, 0)  # the last good scene still answers
    tab.until_middle_is(0, 0, 0)


def test_the_last_good_scene_refines_again_after_a_load_fails(view, write, open_tab):
    tab = open_tab(view(write("scene.xml", STAGE.replace("<render", '<render samples="1000000000"') + ball("1 0 0"))))
    tab.until_middle_is(255, 0, 0)
    write("scene.xml", "<spere/>")
    tab.until_error_has("spere")
    for _ in range(2):  # one frame may have been on its way
        tab.until(lambda before=tab.frame["samples"]: tab.frame["samples"] > before)


def test_the_viewpoint_stays_while_the_files_camera_does(view, write, open_tab):
    tab = open_tab(view(write("scene.xml", STAGE + ball("1 0 0"))))
    tab.until_middle_is(255, 0, 0)
    write("scene.xml", STAGE.replace("0 0 4", "0 0 8") + ball("1 0 0"))
    tab.until(lambda: 'position="0 0 8"' in tab.frame["xml"])
    tab.send("orbit", -0.5, 0)
    tab.until(lambda: 'position="8 0 0"' in tab.frame["xml"])
    write("scene.xml", STAGE.replace('"0 0 4"', '"0 0 8" fov="30"') + ball("0 0 1"))
    tab.until_middle_is(0, 0, 255)
    assert " ".join(tab.frame["xml"].split()) == '<camera position="8 0 0" look-at="0 0 0" fov="30"/>'
    tab.send("reset")
    tab.until(lambda: 'position="0 0 8"' in tab.frame["xml"])


def test_a_models_missing_texture_is_awaited_and_its_framing_is_kept(view, write, open_tab):
    model = "mtllib a.mtl\nusemtl a\nv -{0} -1 0\nv 1 -1 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"
    write("a.mtl", "newmtl a\nKd 1 1 1\nmap_Kd paint.png\n")
    tab = open_tab(view(write("a.obj", model.format(1)), "--size", "16x16", "--view", "0,0", "--lighting", "file"))
    tab.show("albedo")
    tab.until_middle_is(255, 255, 255)
    assert "paint.png" in tab.status["warnings"][0]
    camera = tab.frame["xml"]
    write("a.obj", model.format(9))
    tab.until(lambda: not tab.status["isHome"])
    PIL.Image.new("RGB", (1, 1), "blue").save("paint.png")
    tab.until_middle_is(0, 0, 255)
    assert (tab.status["warnings"], tab.frame["xml"]) == ([], camera)


def test_a_plugin_and_its_helper_through_quick_edits_and_mistakes(view, write, open_tab, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    write(
        "scene.xml", STAGE + '<sphere center="0 0 0" radius="1"><emissive><paint field="emission"/></emissive></sphere>'
    )
    helper = Path(write("shades/red.py", "RED = 1.0"))
    tab = open_tab(view("scene.xml", "--plugin", write("paint.py", PLUGIN.format(name="Paint", green=0.0))))
    tab.until_middle_is(255, 0, 0)

    before = helper.stat()  # the same size and second, by which Python would trust a .pyc
    helper.write_text("RED = 0.0")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    tab.until_middle_is(0, 0, 0)

    write("paint.py", "while True: pass")
    tab.until(lambda: tab.status["activity"] == "loading")
    write("paint.py", PLUGIN.format(name="Paint", green=0.5))
    write("paint.py", PLUGIN.format(name="Paint", green=1.0))
    tab.until_middle_is(0, 255, 0)

    for source, complaint in [
        ("\n1 / 0", "paint.py, line 2: ZeroDivisionError"),
        (PLUGIN.format(name="Renamed", green=1.0), "unknown element <paint>"),
        (PLUGIN.format(name="Paint", green="open('x')"), "line 9"),
        ("import ctypes\nctypes.string_at(0)", "paint.py, line 2: this code ended the renderer, with signal 11"),
    ]:
        write("paint.py", source)
        tab.until_error_has(complaint)
        assert tab.pixels[8, 8].tolist() == [0, 255, 0, 255]
