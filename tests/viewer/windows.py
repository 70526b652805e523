"""A window with the same few operations in Chromium, through Playwright, and in Firefox, through WebDriver BiDi.

Playwright drives only its own build of Firefox, and the protocol itself needs no driver to be installed.
"""

import base64
import io
import itertools
import json
import re
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import websocket

PATIENCE = 90
"""Seconds. Only a test that is failing waits this long."""

# A notebook has the viewer in a shadow root.
_PRELUDE = """const hosts = [...document.querySelectorAll("[data-jp-suppress-context-menu]")];
const root = hosts.at(-1)?.shadowRoot ?? document;
const $ = (selector) => root.querySelector(selector) ?? document.querySelector(selector);"""


class Window:
    def js(self, expression):
        """Evaluate an expression, in which `$` finds an element."""
        body = f"{_PRELUDE} return JSON.stringify(await ({expression}) ?? null)"
        return json.loads(self._evaluate(f"(async () => {{ {body} }})()"))

    def until(self, condition):
        """Wait for a function, or an expression, to be true."""
        deadline = time.monotonic() + PATIENCE
        while not (condition() if callable(condition) else self.js(condition)):
            if time.monotonic() > deadline:
                pytest.fail(f"still waiting for {condition}, with {self.js('($(`#viewer`) ?? $(`body`)).innerText')!r}")
            time.sleep(0.02)

    def text(self, selector):
        return self.js(f"$({selector!r})?.textContent") or ""

    def until_text(self, selector, part):
        self.until(f"$({selector!r})?.textContent.includes({json.dumps(part)})")

    def until_done(self):
        self.until_text("#state", "Done")

    def shows(self, selector):
        return self.js(f"$({selector!r}).checkVisibility()")

    def is_enabled(self, selector):
        return self.js(f"$({selector!r}).ariaDisabled") == "false"

    def box(self, selector):
        return self.js(f"$({selector!r}).getBoundingClientRect()")

    def pixels(self):
        encoded = self.js("$('canvas').toDataURL()").partition(",")[2]
        with PIL.Image.open(io.BytesIO(base64.b64decode(encoded))) as image:
            return np.array(image.convert("RGB"))

    def middle(self):
        pixels = self.pixels()
        return pixels[len(pixels) // 2, len(pixels[0]) // 2].tolist()

    def _places(self, selector, places):
        self.js(f"$({selector!r}).scrollIntoView({{block: 'nearest'}})")
        box = self.box(selector)
        return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in places]

    def click(self, selector, place=(0.5, 0.5)):
        self._stroke(self._places(selector, [place]))

    def orbit(self, degrees):
        """Drag the image, which must be square, to the left."""
        self._stroke(self._places("canvas", [(0.75, 0.5), (0.75 - degrees / 180, 0.5)]))

    def fill(self, selector, text):
        self.click(selector, (0.2, 0.5))
        self.js(f"$({selector!r}).select()")
        self.type(text)


class Windows(list):
    """Windows in several browsers that watch one server, which is then started and reloaded once for them all."""

    def goto(self, address):
        for window in self:
            window.goto(address)

    def until_text(self, selector, part):
        for window in self:
            window.until_text(selector, part)

    def until_done(self):
        self.until_text("#state", "Done")


class Chromium(Window):
    def __init__(self, page):
        self.page, self.goto, self._evaluate, self.type = page, page.goto, page.evaluate, page.keyboard.type

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def screenshot(self, file):
        self.page.screenshot(path=file)

    def _stroke(self, points):
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up()


class Firefox(Window):
    def __init__(self, socket):
        self._socket, self._numbers = socket, itertools.count()
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **parameters):
        self._socket.send(json.dumps({"id": next(self._numbers), "method": method, "params": parameters}))
        reply = json.loads(self._socket.recv())  # it subscribes to no events
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, address):
        self._call("browsingContext.navigate", context=self._context, url=address, wait="complete")

    def resize(self, width, height):
        self._call("browsingContext.setViewport", context=self._context, viewport={"width": width, "height": height})

    def screenshot(self, file):
        image = self._call("browsingContext.captureScreenshot", context=self._context)["data"]
        Path(file).write_bytes(base64.b64decode(image))

    def type(self, text):
        self._perform("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def _evaluate(self, expression):
        reply = self._call(
            "script.evaluate", expression=expression, target={"context": self._context}, awaitPromise=True
        )
        assert reply["type"] == "success", reply
        return reply["result"]["value"]

    def _stroke(self, points):
        first, *others = ({"type": "pointerMove", "x": x, "y": y} for x, y in points)
        self._perform(
            "pointer", [first, {"type": "pointerDown", "button": 0}, *others, {"type": "pointerUp", "button": 0}]
        )

    def _perform(self, kind, actions):
        self._call(
            "input.performActions", context=self._context, actions=[{"type": kind, "id": kind, "actions": actions}]
        )


@contextmanager
def firefox(program, profile):
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    log = Path(profile, "output.txt")
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while not (found := re.search(r"listening on (ws://\S+)\n", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            with closing(websocket.create_connection(f"{found[1]}/session", PATIENCE, suppress_origin=True)) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
