"""What only Playwright can test of the page: touch, the clipboard, downloads and the requests that it makes."""

import re
import socket
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

PATIENCE_MS = 90_000
NAME = "<img src=x onerror=document.title='run'>"
SCENE = """<render size="96 96" samples="1000000000"/><camera position="0 0 6"/><background color="0"/>
<sphere name="{name}" center="0 0 0" radius="0.8"><emissive emission="{color}"/></sphere>
<sphere name="moon" center="1.5 0 0" radius="0.4"><emissive emission="0 1 0"/></sphere>"""
RED, GREEN, BLUE, BLACK = [255, 0, 0], [0, 255, 0], [0, 0, 255], [0, 0, 0]
MIDDLE, MOON = (0.5, 0.5), (0.85, 0.5)


def scene(color):
    return SCENE.format(name=NAME.replace("<", "&lt;"), color=color)


@pytest.fixture
def open_page(browser, view, write):
    """Afterwards, checks that the page raised nothing and fetched only itself."""
    server, complaints, requests = view(write("scene.xml", scene("1 0 0"))), [], []

    def open_page(**options):
        page = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(server.address)
        wait_for_color(page, MIDDLE, RED)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert (complaints, set(requests)) == ([], {server.address, f"{server.origin}/challenge"})


def color_at(page, place):
    read = """(canvas, [x, y]) => {
        const copy = canvas.cloneNode().getContext("2d");
        copy.drawImage(canvas, 0, 0);
        return [...copy.getImageData(x * canvas.width, y * canvas.height, 1, 1).data.slice(0, 3)];
    }"""
    return page.locator("canvas").evaluate(read, place)


def wait_for_color(page, place, rgb):
    for _ in range(PATIENCE_MS // 50):
        if color_at(page, place) == rgb:
            return
        page.wait_for_timeout(50)
    pytest.fail(f"{place} is {color_at(page, place)}, not {rgb}")


def on_screen(page, place):
    box = page.locator("canvas").bounding_box()
    return box["x"] + place[0] * box["width"], box["y"] + place[1] * box["height"]


def drag(page, start, end, button="left"):
    page.mouse.move(*on_screen(page, start))
    page.mouse.down(button=button)
    page.mouse.move(*on_screen(page, end), steps=4)
    page.mouse.up(button=button)


def test_the_image_refines_and_follows_the_mouse_and_the_file(open_page, write):
    page = open_page()
    samples = page.locator("#samples").inner_text()
    expect(page.locator("#samples")).not_to_have_text(samples)
    assert int(page.locator("#samples").inner_text().split()[0].replace(",", "")) > 1
    expect(page.locator("#speed")).to_have_text(re.compile(r"[1-9].* samples/s"))

    assert color_at(page, MOON) == GREEN
    drag(page, (0.75, 0.5), (0.25, 0.5))  # a quarter turn, which brings the moon to the front
    expect(page.locator("#xml")).to_contain_text('position="6 0 0"')
    assert (color_at(page, MIDDLE), color_at(page, MOON)) == (GREEN, BLACK)

    page.mouse.click(*on_screen(page, MIDDLE))
    expect(page.locator("#label")).to_be_visible()
    write("scene.xml", scene("0 0 1"))
    wait_for_color(page, (0.5, 0.35), BLUE)
    assert color_at(page, MIDDLE) == GREEN
    assert not any(label.is_visible() for label in page.get_by_text("moon").all())

    write("scene.xml", scene("1 0 0") + '\n<sphere material="&lt;b>bold&lt;/b>" center="0 0 0" radius="1"/>')
    expect(page.get_by_role("alert")).to_contain_text(re.compile("scene.xml, line 5: .*<b>bold</b>"))
    assert color_at(page, (0.5, 0.35)) == BLUE
    page.get_by_role("button", name="Reset").click()
    wait_for_color(page, MIDDLE, BLUE)

    write("scene.xml", scene("1 0 0"))
    wait_for_color(page, MIDDLE, RED)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_naming_copying_passes_and_saving(open_page):
    page = open_page()
    page.mouse.click(*on_screen(page, MIDDLE))
    expect(page.locator("#name")).to_have_text(NAME)
    expect(page.locator("#label")).to_have_text(NAME)
    assert page.locator("img").count() == 0

    page.mouse.wheel(0, -500)
    expect(page.locator("#python")).to_contain_text("position=(0, 0, 3)")
    page.keyboard.press("r")
    drag(page, (0.5, 0.5), (0.15, 0.5), button="right")
    expect(page.locator("#xml")).to_contain_text('look-at="1.5')
    wait_for_color(page, MIDDLE, GREEN)
    page.get_by_role("button", name="Python").click()
    page.locator("#copy").click()
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").startswith("ht.Camera(\n    position=(1.5")

    page.get_by_role("button", name="Alpha").click()
    wait_for_color(page, MIDDLE, [255, 255, 255])
    with page.expect_download() as download:
        page.get_by_role("button", name="Save PNG").click()
    assert download.value.suggested_filename == "scene-alpha.png"
    with PIL.Image.open(Path(download.value.path())) as saved:
        pixels = np.array(saved.convert("L"))
    assert (pixels.shape, pixels[48, 48], pixels[0, 0]) == ((96, 96), 255, 0)


def test_touch_on_a_phone_and_small_windows(open_page):
    page = open_page(viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    screen = page.context.new_cdp_session(page)

    def swipe(*fingers):
        for kind, places in zip(("touchStart", "touchMove"), zip(*fingers, strict=True), strict=True):
            points = [dict(zip("xy", on_screen(page, place), strict=True)) for place in places]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    page.touchscreen.tap(*on_screen(page, MOON))
    expect(page.locator("#name")).to_have_text("moon")
    swipe([(0.75, 0.5), (0.25, 0.5)])
    expect(page.locator("#xml")).to_contain_text('position="6 0 0"')
    swipe([(0.4, 0.5), (0.3, 0.5)], [(0.6, 0.5), (0.7, 0.5)])
    expect(page.locator("#xml")).to_contain_text('position="3 0 ')

    fit = "(spans) => spans.every((span) => span.scrollWidth <= span.clientWidth)"
    for width, height in [(320, 600), (480, 420), (570, 320)]:
        page.set_viewport_size({"width": width, "height": height})
        assert page.locator("footer span, #layers button").evaluate_all(fit)


def test_the_browser_is_led_to_the_page_which_is_closed_without_the_token(browser, view, write, monkeypatch):
    Path(write("browser", '#!/bin/sh\necho "$1"\n')).chmod(0o755)
    monkeypatch.setenv("BROWSER", str(Path("browser").absolute()))
    server = view(write("scene.xml", scene("1 0 0")), browser=())
    with browser.new_context() as context:
        page = context.new_page()
        assert page.goto(server.origin).status == 403
        expect(page.locator("body")).to_contain_text("with its token")
        page.goto(server.stdout.readline().strip())
        page.wait_for_url(server.address)
        wait_for_color(page, MIDDLE, RED)


def test_a_page_that_is_waiting_to_reconnect_shows_its_token_to_no_one(browser, view, write):
    server = view(write("scene.xml", scene("1 0 0")))
    port = urlsplit(server.address).port
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.address)
        wait_for_color(page, MIDDLE, RED)
        server.kill()
        server.wait()
        expect(page.locator("#state")).to_have_text("Disconnected")

        heard = b""
        with socket.create_server(("127.0.0.1", port)) as stranger:
            stranger.settimeout(PATIENCE_MS / 1000)
            while b"GET /socket" not in heard:
                with stranger.accept()[0] as connection:
                    connection.settimeout(PATIENCE_MS / 1000)
                    heard += connection.recv(65536)
                    connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nConnection: close\r\n\r\nx")
        assert server.token.encode() not in heard
