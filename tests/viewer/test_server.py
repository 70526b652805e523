"""The command, and what its server accepts."""

import asyncio
import http.client
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import pytest

from hittable.cli import main
from hittable.cli.commands.view import source_of
from hittable.cli.scene_overrides import parse_overrides
from hittable.errors import InvalidValueError
from hittable.viewer.commands import parsed
from hittable.viewer.secret import token_for
from hittable.viewer.session import Session

SCENE = """<render size="16 16" samples="1000000000"/><background color="0"/><camera position="0 0 4"/>
<sphere name="ball" center="0 0 0" radius="1"><emissive emission="1 0 0"/></sphere>"""


def status_of(server, path=None, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(server.address).port)
    try:
        connection.request(method, path or f"/?token={server.token}", headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_only_its_own_page_is_answered_and_no_file_is_served(view, write, open_tab):
    server = view(write("scene.xml", SCENE))
    port = urlsplit(server.address).port
    assert status_of(server) == status_of(server, Host=f"localhost:{port}") == 200
    for host in (f"other.invalid:{port}", f"localhost.other.invalid:{port}", f"localhost:{port + 1}", ""):
        assert status_of(server, Host=host) == 403
    for origin in ("http://other.invalid", f"http://127.0.0.1:{port + 1}", "null"):
        assert status_of(server, Origin=origin) == 403
    assert status_of(server, **{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}) == 403
    assert {status_of(server, path) for path in ("/scene.xml", "/page/page.js", "/../scene.xml")} == {404}
    assert status_of(server, method="POST") == 405
    rebound = {"Host": f"other.invalid:{port}", "Origin": f"http://other.invalid:{port}"}
    for headers in ({"Origin": "http://other.invalid"}, {"Origin": None}, rebound):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            open_tab(server, **headers)


def test_nothing_is_shown_or_obeyed_without_the_token(view, write, open_tab):
    server = view(write("scene.xml", SCENE))
    for path in ("/", "/?token=", f"/?token={server.token[:-1]}", "/?token=%ff%c3%a9"):
        assert status_of(server, path) == 403
    for wrong in ({"token": "0" * 64}, {"query": ""}, {"query": "signature="}):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            open_tab(server, **wrong)
    open_tab(server).until_middle_is(255, 0, 0)


def test_a_token_is_for_one_port_and_a_signature_for_one_run(view, write, open_tab):
    first, other = view(write("scene.xml", SCENE)), view("scene.xml")
    assert status_of(other, f"/?token={first.token}") == 403
    open_tab(first)
    first.kill()
    first.wait()
    second = view("scene.xml", "--port", str(urlsplit(first.address).port))
    assert second.address == first.address
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        open_tab(second, query=first.query)


@pytest.mark.skipif(sys.platform != "linux", reason="sets the folder as Linux does")
def test_the_key_is_private_and_is_replaced_if_it_may_not_have_been(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    key, tokens = tmp_path / "hittable" / "viewer.key", [token_for(8000)]
    for spoil in (lambda: key.chmod(0o640), lambda: key.write_bytes(b""), key.unlink):
        assert (token_for(8000), key.stat().st_mode & 0o777) == (tokens[-1], 0o600)
        spoil()
        tokens.append(token_for(8000))
    monkeypatch.setenv("XDG_STATE_HOME", str(key))  # no folder can be made in a file
    assert len({*tokens, token_for(8000), token_for(8000)}) == 6


@pytest.mark.parametrize(
    "text",
    [
        *("", "[]", "{}", '"reset"', '[["reset"]]', '["load", "a.xml"]', b'["reset"]', '["reset", 1]', '["zoom"]'),
        *(f'["zoom", {value}]' for value in ("NaN", "Infinity", "9", "1e999", "9" * 200, "true", '"1"', "null", "[1]")),
        *('["pick", -0.1, 0]', '["centre", 0, 1.1]', '["restore", 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, -1, 0]'),
        *(f'["choose", {layer}, 0, "srgb", "noisy"]' for layer in ('"../a"', '["depth"]')),
        *(f'["choose", "picture", {rest}]' for rest in ('65, "srgb", "noisy"', '0, "x", "noisy"', '0, "srgb", true')),
    ],
)
def test_bad_commands_are_refused(text):
    with pytest.raises(InvalidValueError):
        parsed(text)


def test_tabs_share_a_view_and_ctrl_c_ends_it_all(view, write, open_tab):
    server = view(write("scene.xml", SCENE))
    first, second, rude, wordy = (open_tab(server) for _ in range(4))
    rude.send("zoom", 1000)
    wordy.show("x" * 1000)
    assert (rude.closing_code(), wordy.closing_code()) == (1008, 1009)

    first.until_middle_is(255, 0, 0)
    first.send("centre", 0.6, 0.5)
    second.until(lambda: second.frame and 'look-at="0 0 0"' not in second.frame["xml"])
    first.until(lambda: first.picked)
    assert (first.picked["name"], second.picked) == ("ball", None)

    server.send_signal(signal.SIGINT)
    # The renderers share its standard error, which therefore ends only when they have.
    assert (server.communicate(timeout=90)[1], server.returncode) == ("interrupted\n", 130)


def test_the_browser_is_opened_and_renderers_do_not_outlive_a_killed_server(view, write, monkeypatch):
    Path(write("browser", '#!/bin/sh\necho "opened $1"\n')).chmod(0o755)
    monkeypatch.setenv("BROWSER", os.path.abspath("browser"))
    server = view(write("scene.xml", SCENE), "--plugin", write("a.py", "print('begun')\nwhile True: pass"), browser=())
    opened = server.stdout.readline().split()[1]
    link = Path(urlsplit(opened).path)
    assert server.token not in opened and server.address in link.read_text()
    assert link.parent.stat().st_mode & 0o077 == 0
    assert server.stderr.readline() == "begun\n"
    server.kill()
    assert server.communicate(timeout=90)[1] == ""


def test_rendering_pauses_without_a_page_and_carries_on_with_one(write):
    source = source_of(Path(write("scene.xml", SCENE)), (), parse_overrides(*[None] * 5), {"threads": 1})

    async def frames_stop(session):
        frame, since = session.frame, time.monotonic()
        while time.monotonic() < since + 1.5:  # longer than a round of samples
            await asyncio.sleep(0.05)
            if session.frame is not frame:
                frame, since = session.frame, time.monotonic()
        return frame

    async def visit():
        session = Session(source, pytest.fail)
        running, page = asyncio.create_task(session.run()), session.join()
        while not session.frame or session.frame.facts["samples"] == 1:
            await asyncio.sleep(0.01)
        session.leave(page)
        paused = await frames_stop(session)
        session.join()
        while session.frame is paused:
            await asyncio.sleep(0.01)
        running.cancel()
        await asyncio.wait([running])
        return paused.facts["samples"], session.frame.facts["samples"]

    before, after = asyncio.run(asyncio.wait_for(visit(), 90))
    assert after > before


@pytest.fixture
def refusal(write, monkeypatch, capsys):
    write("scene.xml", SCENE)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hittable", "view", *arguments, "--no-browser"])
        with pytest.raises(SystemExit) as exited:
            main()
        return exited.value.code, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("scen.xml", 1, "scen.xml: there is no such file; did you mean 'scene.xml'?"),
        ("scene.xml --plugin a.py", 1, "a.py: there is no such file"),
        ("scene.xml --port 65536", 2, "--port"),
        ("scene.xml --threads 0", 2, "--threads"),
        ("scene.xml --up x", 2, "--up"),
    ],
)
def test_bad_arguments(refusal, arguments, status, cause):
    found, message = refusal(*arguments.split())
    assert (found, cause in message) == (status, True)


def test_a_port_in_use(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, message = refusal("scene.xml", "--port", str(port))
    assert (status, f"port {port}: Address already in use" in message) == (1, True)


def test_without_the_extra(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "watchfiles", None)
    status, message = refusal("scene.xml")
    assert status == 1 and message.startswith("error: view needs watchfiles; to install it, run: ")
    assert message.endswith(' -m pip install "aiohttp>=3.10" "cloudpickle>=3" "watchfiles>=1"\n')


def test_help_lists_it_without_importing_it():
    command = [sys.executable, "-X", "importtime", "-m", "hittable", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "view" in finished.stdout.split()
    assert not {"numpy", "aiohttp", "watchfiles", "asyncio"} & set(finished.stderr.split())
