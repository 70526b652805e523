"""The page's controls, and what it does as files and servers come and go, in both browsers."""

import math
import re
import shlex
import sys

import numpy as np
import PIL.Image
import pytest

from hittable.cli import main

GREEN, WHITE = [0, 255, 0], [255, 255, 255]
STAGE = '<render size="16 16"/><background color="0"/><camera position="0 0 4"/>'

# As in most files, the sensor gives only a direction. The ball at the origin lies ahead of it, and the other is aside.
MITSUBA = """<scene version="3.0.0">
<sensor type="perspective"><float name="fov" value="31.415926535897932"/>
  <transform name="to_world"><lookat origin="3 1.234567891234567 4" target="0 0 0" up="0 1 0"/></transform>
  <film type="hdrfilm"><integer name="width" value="$side"/><integer name="height" value="$side"/></film></sensor>
<emitter type="constant"><rgb name="radiance" value="0.05"/></emitter>
<shape type="sphere" id="ball"><bsdf type="diffuse"><rgb name="reflectance" value="0.9 0.2 0.2"/></bsdf></shape>
</scene>"""

PLUGIN = """import hittable as ht

import shade

class Paint(ht.Emissive):
    def albedo_at(self, ray, hit):
        return open(shade.NAME)
"""


def ball(color):
    return f'<sphere center="0 0 0" radius="1"><emissive emission="{color}"/></sphere>'


@pytest.fixture(scope="module")
def server(shared_view, tmp_path_factory):
    file = tmp_path_factory.mktemp("scene") / "dark scene.xml"
    file.write_text(MITSUBA)
    return shared_view(str(file), "-D", "side=24")


@pytest.fixture
def page(window, server):
    """The shared server's page, which is put back as it was afterwards."""
    window.goto(server.address)
    window.until_done()
    yield window
    for selector in ("#reset", "[value=picture]", "[value=srgb]", "#denoise:checked"):
        window.js(f"$({selector!r})?.click()")
    window.fill("#exposure", "0")
    window.until(lambda: window.text("#command").endswith("--size 24x24"))


def rendered_by(command, folder, monkeypatch):
    words = [*shlex.split(command), "--samples", "1024", "-o", str(folder / "copy.png")]
    monkeypatch.setattr(sys, "argv", words)
    monkeypatch.setattr("gc.freeze", lambda: None)  # which would last beyond the test
    with pytest.raises(SystemExit, match="0"):
        main()
    with PIL.Image.open(folder / "copy.png") as image:
        return np.array(image.convert("RGB"))


def camera_of(page):
    return {name: np.array(text.split(), float) for name, text in re.findall(r'(\S+)="(.*?)"', page.text("#xml"))}


def test_the_copied_command_renders_the_view_with_its_exposure_tone_map_and_denoising(page, tmp_path, monkeypatch):
    page.orbit(30)
    page.until_text("#command", "--camera")
    page.until_done()
    page.js("window.counts = [], new MutationObserver(() => counts.push(1)).observe($('#samples'), {childList: true})")
    assert page.pixels()[0, 0].tolist() == [63] * 3  # 0.05 in sRGB
    page.fill("#exposure", "2")
    page.until(lambda: page.pixels()[0, 0].tolist() == [124] * 3)  # and 0.2
    page.click("[value=aces]")
    page.click("#denoise")
    page.until_done()
    assert page.js("counts") == []
    assert "--exposure 2 --tone-map aces --denoise" in page.text("#command")
    np.testing.assert_array_equal(page.pixels(), rendered_by(page.text("#command"), tmp_path, monkeypatch))


def test_the_subject_turns_in_place_and_the_keys_work_after_a_click_on_a_button(page):
    page.orbit(90)
    page.until(lambda: page.is_enabled("#reset") and "up" not in camera_of(page))
    assert camera_of(page)["look-at"] == pytest.approx((0, 0, 0), abs=1e-3)

    page.type("++++")
    distance = math.hypot(3, 1.2346, 4)
    page.until(lambda: np.linalg.norm(camera_of(page)["position"]) == pytest.approx(distance / 2, abs=1e-3))
    page.click("[value=alpha]")
    page.until_done()
    assert page.pixels()[[0, 12], [12, 0], 0].tolist() == [255, 255]
    page.click("#fit")
    page.until(lambda: not page.pixels()[[0, 12], [12, 0]].any())
    assert page.pixels()[[3, 12], [12, 3], 0].tolist() == [255, 255]

    for button in ("[value=picture]", "#reset"):
        page.click(button)
        page.type("-")
        page.until(lambda: page.is_enabled("#reset"))
        page.type("r")
        page.until(lambda: not page.is_enabled("#reset"))


def test_a_picked_objects_distance_follows_the_camera_and_the_details_fit_beside_short_numbers(page):
    distance = math.hypot(3, 1.2346, 4)
    page.click("canvas")
    page.until_text("#details", f"Distance{distance - 1:.3f}")
    page.click("[value=xml]")
    assert 'fov="31.416"' in page.text("#xml") and not re.search(r"\d{7}", page.text("#xml") + page.text("#python"))
    assert page.shows("#marker") and page.box("#details")["bottom"] <= 800
    page.type("----")
    page.until_text("#details", f"Distance{2 * distance - 1:.3f}")
    assert (page.text("#name"), page.shows("#marker")) == ("ball", False)


def test_save_offers_only_the_chosen_pass(page):
    page.js("window.saved = [], HTMLAnchorElement.prototype.click = function () { saved.push(this.download) }, 0")
    assert page.js("$('[value=depth]').click(), $('#save').click(), $('#save').ariaDisabled") == "true"
    page.until(lambda: page.is_enabled("#save"))
    page.click("#save")
    page.until("saved.length")
    assert page.js("saved") == ["dark scene-depth.png"]


def test_a_restart_keeps_the_view_of_the_same_scene_and_nothing_of_another(both, view, write, tmp_path, monkeypatch):
    model = write("tetrahedron.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n")
    server = view(model, "--size", "16x16")

    def restart(*arguments):
        server.kill()
        both.until_text("#state", "Disconnected")
        server.wait()
        return view(*arguments, "--port", server.port)

    both.goto(server.address)
    both.until_done()
    both[0].orbit(45)
    both[0].fill("#exposure", "-1")
    both.until_text("#command", "--exposure -1 --camera")
    command = both[0].text("#command")
    server = restart(model, "--size", "16x16")
    both.until_done()
    expected = rendered_by(command, tmp_path, monkeypatch)
    for page in both:
        assert page.text("#command") == command
        np.testing.assert_array_equal(page.pixels(), expected)

    restart(write("broken.xml", "<spere/>"))
    both.until_text("#error", "spere")
    for page in both:
        assert (page.text("#file"), page.text("#command"), page.js("$('#exposure').value")) == ("broken.xml", "", "0")
        assert (page.shows("canvas"), page.shows("#placeholder"), page.is_enabled("#save")) == (False, True, False)


def test_a_pasted_camera_is_followed_and_an_error_leaves_a_phones_image_clear(both, view, write):
    both.goto(view(write("scene.xml", STAGE + ball("1 0 0"))).address)
    both.until_done()
    (first := both[0]).orbit(90)
    first.until(lambda: camera_of(first)["position"][0] > 3.9)
    pasted = STAGE.replace('<camera position="0 0 4"/>', first.text("#xml"))
    write("scene.xml", pasted + ball("0 1 0"))
    first.until(lambda: first.middle() == GREEN)
    write("scene.xml", re.sub('position=".*?"', 'position="0 3 3"', pasted) + ball("0 1 0"))
    both.until_text("#xml", 'position="0 3 3"')

    write("scene.xml", f"<{'sphere' * 200}/>")
    both.until_text("#error", "unknown element")
    for page in both:
        page.resize(360, 740)
        assert page.box("#problem")["top"] >= page.box("canvas")["bottom"]
        page.click("#dismiss")
        assert (page.shows("#problem"), page.text("#state")) == (False, "Error")
        assert page.js("document.documentElement.scrollWidth") <= 360
        page.click("#reopen")
        assert page.shows("#problem")


def test_a_plugins_mistakes_are_named_and_go_when_they_are_mended(both, view, write):
    scene = write("scene.xml", STAGE + ball("1").replace("emissive", "paint"))
    both.goto(view(scene, "--plugin", write("paint.py", PLUGIN)).address)
    both.until_text("#error", "paint.py, line 3: ModuleNotFoundError")
    write("shade.py", "import os\nos._exit(7)")
    both.until_text("#error", "shade.py, line 2: this code ended the renderer, with status 7")
    write("shade.py", "\n\nwhile True: pass")
    both.until_text("#error", "shade.py, line 3: this code has not returned")
    assert {page.text("#state") for page in both} == {"Waiting"}
    write("shade.py", "NAME = 'red'")
    both.until_done()
    for page in both:
        assert (page.middle(), page.shows("#problem")) == (WHITE, False)
        page.click("[value=albedo]")
        page.until_text("#error", "line 7")
        assert not page.is_enabled("#save")
        page.click("[value=picture]")
        both.until_done()
        assert not page.shows("#problem")
