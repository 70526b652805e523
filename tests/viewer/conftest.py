import asyncio
import hmac
import json
import re
import struct
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import numpy as np
import pytest

PATIENCE = 90
"""Seconds. Only a test that is failing waits this long."""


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


@pytest.fixture
def view(tmp_path_factory, monkeypatch):
    """Start the command, and give its process, with the page's `address`, and that address's `origin` and `token`."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))
    with ExitStack() as stack:

        def start(*arguments, browser=("--no-browser",)):
            command = [sys.executable, "-P", "-m", "hittable", "view", *arguments, "--threads", "1", *browser]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            found = re.search(r"(http://127\.0\.0\.1:\d+)/\?token=(\w+)", process.stdout.readline())
            assert found, process.stderr.read()
            process.address, process.origin, process.token = found[0], found[1], found[2]
            return process

        yield start


class Tab:
    """Speaks to the server as the page does."""

    def __init__(self, run, socket):
        self._run, self.socket = run, socket
        self.status, self.frame, self.pixels, self.picked = {}, {}, None, None

    def send(self, *command):
        self._run(self.socket.send_json(command))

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
