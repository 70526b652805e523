"""The manual's snippets run, its links lead somewhere, and its reference is current."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from compiler.harness import cell

import hittable as ht

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}


def snippets(name, language):
    return re.findall(rf"```{language}\n(.*?)```", TEXTS[name], re.DOTALL)


@pytest.mark.parametrize("name", [name for name in PAGES if snippets(name, "python")])
def test_the_python_snippets_run(name, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    for file in ("sky.hdr", "leaf.png", "leaf_directx.png"):
        ht.Image(np.full((4, 8, 3), 0.5), np.ones((4, 8)), transparent=True).save(file)
    if name == "gpu.md":
        request.getfixturevalue("gpu")
    cell("\n".join(snippets(name, "python")))


@pytest.mark.parametrize("text", [text for name in PAGES for text in snippets(name, "xml")], ids=lambda text: text[:20])
def test_the_xml_snippets_render(text, tmp_path):
    (tmp_path / "bunny.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    for file in ("sky.hdr", "oak.jpg"):
        ht.Image(np.full((4, 8, 3), 0.5)).save(tmp_path / file)
    for name, array in {"atoms": np.identity(3), "radii": np.ones(3), "colors": np.identity(3)}.items():
        np.save(tmp_path / name, array)
    (tmp_path / "scene.xml").write_text(text if "<hittable" in text else f'<hittable version="1">{text}</hittable>')
    assert ht.render(ht.load(tmp_path / "scene.xml"), size=(8, 8), samples=1).rgb.any()


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", TEXTS[name]):
        target = PAGES[name].parent / (file or name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", TEXTS[target.name], re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_is_current(capsys):
    runpy.run_path(ROOT / "docs/reference.py", run_name="__main__")
    assert capsys.readouterr().out == TEXTS["reference.md"], "python docs/reference.py > docs/reference.md"
