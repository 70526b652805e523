"""The live view in Chromium: from a drag, a change of exposure or a save to its image."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import hittable as ht
from benchmarks.meshes import rock
from benchmarks.timing import THREADS

CORNELL_BOX = Path(__file__).parents[1] / "examples/cornell_box.xml"
DRAGS, SAVES = 40, 5
SETTLED = "#save[aria-disabled=false]"

# The command's text changes with the frame that shows it. The next animation frame paints that, and the task after it
# runs once the paint is done.
STOPWATCH = """() => {
    let moved;
    for (const name of ["pointermove", "input"]) addEventListener(name, (event) => (moved = event.timeStamp), true);
    const painted = () => window.stop_watch?.(performance.now() - moved);
    const watcher = new MutationObserver(() => requestAnimationFrame(() => setTimeout(painted)));
    watcher.observe(document.getElementById("command"), { childList: true });
}"""
NEW_LAP = "() => { window.lap = new Promise((resolve) => (window.stop_watch = resolve)); }"


@contextmanager
def viewing(browser, file):
    command = [sys.executable, "-m", "hittable", "view", file, "--no-browser", "--threads", str(THREADS)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.set_default_timeout(120_000)
            page.goto(re.search(r"http://\S+", server.stdout.readline())[0])
            page.wait_for_selector(SETTLED)
            page.evaluate(STOPWATCH)
            yield page
            page.close()
        finally:
            server.terminate()


def drags(page):
    """Milliseconds for each, made while the last one's image is at some stage of refining."""
    page.mouse.move(470, 400)
    page.mouse.down()
    times, widths = [], []
    for number, pause in enumerate(np.random.default_rng(0).uniform(0.0, 1.0, DRAGS)):
        time.sleep(pause)
        page.evaluate(NEW_LAP)
        page.mouse.move(490 if number % 2 else 450, 400)
        milliseconds, width = page.evaluate("async () => [await lap, document.querySelector('canvas').width]")
        times.append(milliseconds)
        widths.append(width)
    page.mouse.up()
    median, most = np.median(times), max(times)
    return f"median {median:.0f} ms, worst {most:.0f} ms of {DRAGS}; {np.median(widths):.0f} pixels wide by then"


def exposures(page):
    page.wait_for_selector(SETTLED)
    times = []
    for stops in range(1, 11):
        page.evaluate(NEW_LAP)
        page.fill("#exposure", str(stops / 10))
        times.append(page.evaluate("lap"))
    return f"median {np.median(times):.0f} ms, worst {max(times):.0f} ms of {len(times)}"


def saves(page, file):
    text, times = file.read_text(), []
    for fov in range(40, 40 + SAVES):
        time.sleep(2)
        start = time.perf_counter()
        file.write_text(re.sub('fov=".*?"', f'fov="{fov}"', text))
        page.evaluate(
            "async (text) => { while (!xml.textContent.includes(text)) await new Promise(requestAnimationFrame); }",
            f'fov="{fov}"',
        )
        times.append(time.perf_counter() - start)
    return f"median {np.median(times):.2f} s, worst {max(times):.2f} s of {SAVES}"


def main():
    if (chromium := shutil.which("chromium")) is None:
        print("skipped: it needs Debian's chromium")
        return
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        box, large = Path(shutil.copy(CORNELL_BOX, folder)), Path(folder, "rock.xml")
        with viewing(browser, box) as page:
            print(f"Cornell box, drag to image: {drags(page)}")
            print(f"Cornell box, exposure to image: {exposures(page)}")
            print(f"Cornell box, save to image: {saves(page, box)}")
            page.click("[value=aces]")
            page.wait_for_selector(SETTLED)
            print(f"Cornell box, drag to image with ACES: {drags(page)}")
            page.click("[value=srgb]")
            if page.is_visible("#denoise"):
                page.click("#denoise")
                page.wait_for_selector(SETTLED)
                print(f"Cornell box, drag to image with denoising: {drags(page)}")
        ht.save(ht.Scene(ht.Mesh(*rock(2_000_000))), large)
        with viewing(browser, large) as page:
            print(f"2M triangles, drag to image: {drags(page)}")
            page.click("[value=normal]")
            page.wait_for_selector(SETTLED)
            print(f"2M triangles, drag to normals: {drags(page)}")


if __name__ == "__main__":
    main()
