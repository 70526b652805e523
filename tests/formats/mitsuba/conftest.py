import pytest


@pytest.fixture
def mitsuba_file(tmp_path):
    """Write a Mitsuba scene whose body starts on line 2."""

    def write(body, name="scene.xml", version="3.0.0"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f'<scene version="{version}">\n{body}\n</scene>\n', encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def mi():
    mitsuba = pytest.importorskip("mitsuba")
    mitsuba.set_variant("scalar_rgb")
    return mitsuba
