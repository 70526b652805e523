"""`ht.view`, from a script and in JupyterLab."""

import json
import os
import re
import secrets
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import PIL.Image
import pytest
from viewer.windows import PATIENCE

import hittable as ht
from hittable.viewer import live_view
from hittable.viewer.session import Session

RED, GREEN = [255, 0, 0], [0, 255, 0]
SCENE = """import hittable as ht
from hittable.kernel import Vec3

class Paint(ht.Texture):
    def value_at(self, hit):
        return Vec3(1.0, 0.0, 0.0)

class Lens(ht.Camera):
    tint: float = 0.0

ball = ht.Sphere((0, 0, 0), 0.8, material=ht.Emissive(Paint()), name="<b>ball</b>")
moon = ht.Sphere((1.5, 0, 0), 0.4, material=ht.Emissive((0, 1, 0)))
scene = ht.Scene([ball, moon], Lens((0, 0, 6), tint=2), background=0)
"""
REPORT = "print(type(view.camera) is Lens, view.camera.tint, tuple(view.camera.position))"
CELLS = [
    SCENE + "view = ht.view(scene, size=(32, 32), threads=1)\nview",
    REPORT,
    "import psutil, time\nwhile psutil.Process().children(): time.sleep(0.05)\nprint('no process is left')",
    "view",
]


def turned_to_the_moon(window):
    """Orbit, and return what REPORT should then print."""
    window.orbit(90)
    window.until(lambda: window.middle() == GREEN)
    position = tuple(map(float, re.search('position="(.*?)"', window.text("#xml"))[1].split()))
    assert position == pytest.approx((6, 0, 0), abs=0.05)  # a pointer moves by whole pixels
    return f"True 2.0 {position}\n"


def test_a_script_goes_on_with_the_camera_once_the_page_is_closed(both, view, write):
    call = "view = ht.view(scene, size=(32, 32), threads=1, browser=False)\n"
    script = view(script=write("script.py", SCENE + call + REPORT))
    both.goto(script.address)
    window = both[-1]
    window.until(lambda: window.middle() == RED)
    assert (window.text("#file"), window.shows("#python"), window.shows("[value=command]")) == (
        "script.py",
        True,
        False,
    )
    report = turned_to_the_moon(window)
    both.goto("about:blank")
    assert (*script.communicate(timeout=PATIENCE), script.returncode) == (report, "", 0)


def test_a_script_opens_the_browser_names_its_own_fault_and_ends_at_ctrl_c(view, write, chromium, monkeypatch):
    Path(write("browser", '#!/bin/sh\necho "$1"\n')).chmod(0o755)
    monkeypatch.setenv("BROWSER", os.path.abspath("browser"))
    fault = (
        "    def ray_through(self, x, y, aspect, u):\n        return ht.Ray(self.position, Vec3(0, 0, -1 / (x - 0.5)))"
    )
    script = view(
        script=write("script.py", SCENE.replace("= 0.0\n", f"= 0.0\n{fault}\n") + "ht.view(scene, size=(8, 8))")
    )
    link = Path(script.stdout.readline().strip().removeprefix("file://"))
    assert script.address in link.read_text()
    chromium.goto(script.address)
    chromium.until_text("#error", "script.py, line 11: ZeroDivisionError")
    script.send_signal(signal.SIGINT)
    said = script.communicate(timeout=PATIENCE)[1]
    assert said.startswith("error: script.py, line 11") and said.endswith("KeyboardInterrupt\n")
    assert not link.exists()


def test_a_notebook_is_not_given_the_token_to_save(write, tmp_path):
    shell = "import sys, types\nshell = types.SimpleNamespace(kernel=True)\n"
    shell += "sys.modules['IPython'] = types.SimpleNamespace(get_ipython=lambda: shell)\n"
    call = "ht.view(scene, size=(8, 8), threads=1, inline=False, browser=False)"
    command = [sys.executable, write("cell.py", shell + SCENE + call)]
    environment = os.environ | dict.fromkeys(("XDG_STATE_HOME", "TMPDIR"), str(tmp_path))
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as cell:
        try:
            said = cell.stdout.readline()
            link = Path(re.search(r"file://(\S+)", said)[1])
            address, token = re.search(r"(http://127\.0\.0\.1:\d+/\?token=(\w+))", link.read_text()).groups()
            assert not link.parent.stat().st_mode & 0o077
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
                assert page.status == 200
        finally:
            cell.send_signal(signal.SIGINT)
        assert token not in said + cell.stdout.read()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"size": (0, 1)}, "size"),
        ({"port": 65536}, "port"),
        ({"browser": "firefox"}, "browser must be True or False"),
        ({"inline": True}, "needs a Jupyter notebook"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(ht.HittableError, match=cause):
        ht.view(ht.Sphere(), **arguments)


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    monkeypatch.setattr("hittable.viewer.view.is_notebook", lambda: True)
    with pytest.raises(ht.HittableError, match=r'view needs anywidget; .* pip install "anywidget'):
        ht.view(ht.Sphere())


@pytest.fixture(scope="module")
def jupyter(tmp_path_factory):
    """JupyterLab, on loopback and with its own folders. Gives a function that makes a notebook and its address."""
    folder, token = tmp_path_factory.mktemp("jupyter"), secrets.token_hex()
    names = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"
    environment = os.environ | {name: str(folder / name) for name in names} | {"JUPYTER_TOKEN": token}
    flags = """--no-browser --allow-root --ip=127.0.0.1 --port=0 --expose-app-in-browser --LabApp.news_url=None
        --LabApp.extension_manager=readonly --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"""
    command, log = [sys.executable, "-m", "jupyterlab", *flags.split()], folder / "output.txt"

    def notebook(name):
        empty = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        contents = {"nbformat": 4, "nbformat_minor": 4, "cells": [empty | {"source": text} for text in CELLS]}
        contents["metadata"] = {"kernelspec": {"name": "python3", "display_name": "Python"}}
        (folder / f"{name}.ipynb").write_text(json.dumps(contents))
        return f"{found[0]}lab/workspaces/{name}/tree/{name}.ipynb?token={token}"

    with log.open("w") as output, subprocess.Popen(command, cwd=folder, env=environment, stderr=output) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while not (found := re.search(r"http://127\.0\.0\.1:[1-9]\d*/", log.read_text())):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield notebook
        finally:
            server.terminate()


def test_a_notebook_shows_it_inline_through_the_kernels_own_connection(window, jupyter):
    panel = "jupyterapp.shell.currentWidget"

    def do(command, cell):
        window.js(f"{panel}.content.activeCellIndex = {cell}, jupyterapp.commands.execute('notebook:{command}'), null")

    def output(cell):
        return window.js(f"{panel}.content.model.cells.get({cell}).outputs.toJSON()")

    window.goto(address := jupyter(type(window).__name__))
    window.until(f"window.jupyterapp && {panel}?.sessionContext?.session?.kernel?.status === 'idle'")
    do("run-cell", 0)
    window.until_done()
    assert (window.middle(), len(output(0))) == (RED, 1)
    window.click("canvas")
    window.until_text("#name", "<b>ball</b>")
    window.orbit(45)
    window.until(lambda: window.is_enabled("#reset"))
    window.type("r")  # which would make the cell a raw one, if the notebook heard it
    window.until(lambda: not window.is_enabled("#reset"))
    report = turned_to_the_moon(window)
    do("run-cell", 1)
    window.until(lambda: output(1))
    assert output(1)[0]["text"] == report
    fetched = window.js("performance.getEntriesByType('resource').map((each) => each.name)")
    assert {name.split("/")[2] for name in fetched if name.startswith("http")} == {address.split("/")[2]}

    do("clear-cell-output", 0)
    do("run-cell", 2)
    window.until(lambda: output(2))
    assert output(2)[0]["text"] == "no process is left\n"
    do("run-cell", 3)
    window.until_text("#python", "position=(6, 0, ")
    window.until_done()
    assert window.middle() == GREEN
    window.js(f"{panel}.context.save()")  # or leaving the page would need confirming


def test_the_manuals_program_runs(write, monkeypatch):
    """Its blocks are not marked as Python for the manual's own test, which has nobody to close the page."""
    manual = (Path(__file__).parents[2] / "docs/viewer.md").read_text(encoding="utf-8")
    monkeypatch.setattr(
        live_view, "shown_in_browser", lambda source, camera, *_: live_view.LiveView(Session(source, print), camera)
    )
    exec("\n".join(re.findall(r"```py\n(.*?)```", manual, re.DOTALL)), {})
    with PIL.Image.open("ball.png") as image:
        red, green, _ = image.getpixel((320, 240))
    assert red > 1.5 * green
