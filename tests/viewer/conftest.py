import asyncio
import hmac
import json
import os
import re
import shutil
import struct
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import aiohttp
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from viewer import windows
from viewer.windows import PATIENCE

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.fixture
def write(tmp_path, monkeypatch):
    """A scene's contents begin on its line 2."""
    monkeypatch.chdir(tmp_path)

    def write(name, contents):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        is_scene = ".xml" in name
        Path(name).write_text(f"<hittable>\n{contents}\n</hittable>" if is_scene else contents, encoding="utf-8")
        return name

    return write


@contextmanager
def _servers(tmp_path_factory):
    """Yield a function that starts the command. Its process has the page's `address`, and its `origin` and `token`."""
    folders = {name: str(tmp_path_factory.mktemp("viewer")) for name in ("XDG_STATE_HOME", "TMPDIR")}
    with ExitStack() as stack:

        def start(*arguments, browser=("--no-browser",), script=None):
            words = [script] if script else ["-P", "-m", "hittable", "view", *arguments, "--threads", "1", *browser]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = subprocess.Popen([sys.executable, *words], env=os.environ | folders, text=True, **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            found = re.search(r"(http://127\.0\.0\.1:(\d+))/\?token=(\w+)", process.stdout.readline())
            assert found, process.stderr.read()
            process.address, process.origin, process.port, process.token = found[0], *found.groups()
            return process

        yield start


@pytest.fixture
def view(tmp_path_factory):
    with _servers(tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="module")
def shared_view(tmp_path_factory):
    """As `view`, for a server that a module's tests share."""
    with _servers(tmp_path_factory) as start:
        yield start


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs a browser: apt-get install chromium")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def chromium(browser):
    complaints = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(1000 * PATIENCE)
        context.on("weberror", lambda event: complaints.append(event.error))
        yield windows.Chromium(context.new_page())
    assert complaints == []


@pytest.fixture(scope="session")
def _firefox(tmp_path_factory):
    if not FIREFOX:
        pytest.skip("needs Firefox: apt-get install firefox-esr")
    with windows.firefox(FIREFOX, tmp_path_factory.mktemp("firefox")) as window:
        yield window


@pytest.fixture
def firefox(_firefox):
    _firefox.resize(1280, 800)
    yield _firefox
    _firefox.goto("about:blank")


@pytest.fixture(params=["chromium", "firefox"])
def window(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def both(request, chromium):
    return windows.Windows([chromium, *([request.getfixturevalue("firefox")] if FIREFOX else [])])


class Tab:
    """Speaks to the server as the page does."""

    def __init__(self, run, socket):
        self._run, self.socket = run, socket
        self.status, self.frame, self.pixels, self.picked = {}, {}, None, None

    def send(self, *command):
        self._run(self.socket.send_json(command))

    def show(self, layer):
        self.send("choose", layer, 0, "srgb", "noisy")

    def until(self, condition):
        async def listen():
            while not condition():
                await self._take(await self.socket.receive())

        try:
            self._run(asyncio.wait_for(listen(), PATIENCE))
        except TimeoutError:
            pytest.fail(f"still waiting, with {self.status} and {self.frame}")

    def until_middle_is(self, *rgb):
        self.until(
            lambda: self.frame and tuple(self.pixels[len(self.pixels) // 2, len(self.pixels[0]) // 2, :3]) == rgb
        )

    def until_error_has(self, text):
        self.until(lambda: text in (self.status.get("error") or ""))

    def closing_code(self):
        async def listen():
            while (message := await self.socket.receive()).type is not aiohttp.WSMsgType.CLOSE:
                assert message.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY)
            return message.data

        return self._run(asyncio.wait_for(listen(), PATIENCE))

    async def _take(self, message):
        if message.type is aiohttp.WSMsgType.TEXT:
            vars(self).update(message.json())
            return
        (length,) = struct.unpack_from("<I", message.data)
        self.frame = json.loads(message.data[4 : 4 + length])
        self.pixels = np.frombuffer(message.data, np.uint8, offset=4 + length).reshape(*self.frame["size"][::-1], 4)
        await self.socket.send_json(["next"])


@pytest.fixture
def open_tab():
    async def client():
        return aiohttp.ClientSession()

    with asyncio.Runner() as runner:
        session = runner.run(client())

        def open_tab(server, token=None, query=None, **headers):
            async def connect():
                headers.setdefault("Origin", server.origin)
                sent = {name: value for name, value in headers.items() if value is not None}
                async with session.get(server.origin + "/challenge") as challenge:
                    signed = hmac.digest((token or server.token).encode(), await challenge.read(), "sha256").hex()
                server.query = f"signature={signed}" if query is None else query
                return await session.ws_connect(f"{server.origin}/socket?{server.query}", headers=sent, max_msg_size=0)

            return Tab(runner.run, runner.run(connect()))

        yield open_tab
        runner.run(session.close())
