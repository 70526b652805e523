"""The manual's code runs and makes the images that it shows, its links lead somewhere, and its reference is current."""

import functools
import inspect
import json
import re
import runpy
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import hittable as ht

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
TEXTS = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]}
FIGURES = runpy.run_path(DOCS / "figures.py")


def snippets(page, language):
    return re.findall(rf"```{language}\n(.*?)```", TEXTS[page], re.DOTALL)


def pixels(file):
    with PIL.Image.open(file) as image:
        return np.asarray(image).astype(float)


def drafting(render, *arguments, **settings):
    return render(*arguments, **settings | {"samples": 2, "denoise": False})


def check_extending(names):
    assert names["hit"].t == pytest.approx(3)
    red, _, blue = names["image"].rgb[32, 32]
    assert red > 0.5 and blue == 0  # the sky, in a gold mirror


def check_formats(names):
    assert np.allclose(names["model"].bounds(), [(-1, 0, 0), (1, 2, 0)])
    assert isinstance(names["model"].hit(ht.Ray((-0.5, 0.5, 1), (0, 0, -1))).material, ht.Plastic)


def check_first_scene(names):
    assert np.array_equal(ht.render(ht.load("first.xml"), size=(400, 250)).rgb, names["image"].rgb)


def check_textbook(names):
    """The bubble with the book's ratio, under the book's integrator, looks as the one of air does under ours."""
    camera = ht.Camera((-1, 0, 3), look_at=(-1, 0, -1), fov=9)  # the glass fills the view

    def halves(world, integrator):
        image = ht.render(ht.Scene(world, camera, ht.Sky()), size=(128, 128), integrator=integrator)
        return image.rgb.reshape(2, -1, 3).mean(axis=1)

    with_air = [names[name] for name in ("ground", "glass", "bubble", "ball", "metal")]
    np.testing.assert_allclose(halves(names["scene"].world, names["RayColor"](20)), halves(with_air, "path"), rtol=0.02)


def check_product_shot(names):
    column, row = names["camera"].project((0, 0.093, 0), (400, 300)).round().astype(int)
    alpha = pixels("product_cutout.png")[..., 3] / 255
    assert alpha[row, column] == 1 and alpha[:20].mean() < 0.02


def check_figure(names):
    """The slice shows the colour map's own colour for the wave function there."""
    column, row = names["camera"].project((0, 0, 15), (300, 300)).round().astype(int)
    psi = (15 / 6) ** 2 * np.exp(-(15 - 6) / 3)  # on the axis, over its peak at 6
    shown = ht.srgb(pixels("figure_slice.png")[row, column + 2] / 255)  # beside the line of the axis
    np.testing.assert_allclose(shown, ht.color_map(psi, "RdBu_r", -0.8, 0.8), atol=0.04)


def check_dataset(_):
    dataset = json.loads(Path("parts/annotations.json").read_text())
    assert sorted(category["name"] for category in dataset["categories"]) == ["block", "cone", "ring"]
    assert len(dataset["annotations"]) == 6 * len(dataset["images"]) == 6 * len(list(Path("parts/depth").iterdir()))


def check_lidar(names):
    assert np.median(names["hits"].t[0]) == pytest.approx(2 / np.sin(np.radians(25)))
    assert names["near"].name == "house" and names["near"].distance == pytest.approx(4)
    # At an equinox, a wall's shadow reaches its height times the tangent of the latitude, all day.
    beyond = names["y"] > -6 + 9 * np.tan(np.radians(48))
    at_noon = names["caster"].occluded(names["points"], names["to_sun"][24])
    strip = (abs(names["x"]) < 2) & (names["y"] > -6)
    assert np.array_equal(at_noon[strip], ~beyond[strip])
    assert (names["hours"][names["y"] < -14] == 12).all()


@pytest.mark.parametrize("page", [page for page in TEXTS if snippets(page, "python")], ids=lambda page: page.stem)
def test_a_pages_python_runs_and_gives_its_images(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if page.name == "gpu.md":
        request.getfixturevalue("gpu")
    if images := FIGURES["shown_by"](TEXTS[page]):
        for name in ("render", "render_frames"):
            monkeypatch.setattr(ht, name, functools.partial(drafting, getattr(ht, name)))
    names = FIGURES["run"](TEXTS[page])
    for stem in (Path(image).stem for image in images):
        assert list(tmp_path.glob(f"{stem}.*")) or FIGURES["scene_for"](names[stem])
    if check := globals().get(f"check_{page.stem}"):
        check(names)


@pytest.mark.parametrize("page", sorted(DOCS.glob("tutorials/*.md")), ids=lambda page: page.stem)
def test_a_tutorial_shows_the_whole_of_its_program(page):
    program = (ROOT / f"examples/tutorials/{page.stem}.py").read_text(encoding="utf-8")
    _, *lines = filter(None, program.splitlines())
    assert list(filter(None, "".join(snippets(page, "python")).splitlines())) == lines


def test_each_built_in_class_has_an_image_and_no_image_is_left_over():
    shown = {image for page in TEXTS if page.name != "reference.md" for image in FIGURES["shown_by"](TEXTS[page])}
    assert shown == {file.name for file in (DOCS / "images").iterdir()}
    bases = ht.Shape, ht.Material, ht.Texture, ht.Light, ht.Background
    classes = [cls for name in ht.__all__ if inspect.isclass(cls := getattr(ht, name)) and issubclass(cls, bases)]
    names = {f"{cls.__name__.lower()}.jpg" for cls in classes if cls not in bases}
    assert names <= {image.replace("_", "") for image in shown}


@pytest.mark.parametrize("text", [text for page in TEXTS for text in snippets(page, "xml")], ids=lambda text: text[:20])
def test_the_xml_snippets_render(text, tmp_path):
    (tmp_path / "bunny.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    for file in ("sky.hdr", "oak.jpg"):
        ht.Image(np.full((4, 8, 3), 0.5)).save(tmp_path / file)
    for name, array in {"atoms": np.identity(3), "radii": np.ones(3), "colors": np.identity(3)}.items():
        np.save(tmp_path / name, array)
    (tmp_path / "scene.xml").write_text(text if "<hittable" in text else f'<hittable version="1">{text}</hittable>')
    assert ht.render(ht.load(tmp_path / "scene.xml"), size=(8, 8), samples=1).rgb.any()


@pytest.mark.parametrize("page", TEXTS, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", TEXTS[page]):
        target = (page.parent / (file or page.name)).resolve()
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", TEXTS[target], re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_is_current(capsys):
    runpy.run_path(DOCS / "reference.py", run_name="__main__")
    assert capsys.readouterr().out == TEXTS[DOCS / "reference.md"], "python docs/reference.py > docs/reference.md"
