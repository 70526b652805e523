import pytest

import hittable as ht


@pytest.fixture
def write(tmp_path):
    """Write a scene file whose body starts on line 2."""

    def write(body, name="scene.xml", root='version="1"'):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"<hittable {root}>\n{body}\n</hittable>\n", encoding="utf-8")
        return path

    return write


@pytest.fixture
def scene(write):
    return lambda body, **options: ht.load(write(body, **options))
