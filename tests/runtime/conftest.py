import functools

import pytest

from hittable.compiler.targets import ptx
from hittable.runtime import names
from hittable.runtime.gpu import Gpu


@pytest.fixture(scope="module")
def _open_own_gpu():
    """A process remembers stages for each `Gpu` object, so a new one compiles them all again."""
    return functools.cache(Gpu)


@pytest.fixture
def checked_ptx(gpu, _open_own_gpu, monkeypatch):
    """The PTX that is new to this file. Only the stages that read and write a caller's rays may use float64."""
    texts, assembly = [], ptx.assembly

    def checked(text, title):
        texts.append(code := assembly(text, title))
        assert b".f64" not in code or title.startswith("RayCaster"), f"{title} uses float64"
        return code

    monkeypatch.setattr(ptx, "assembly", checked)
    monkeypatch.setattr(names, "open_gpu", _open_own_gpu)
    return texts


@pytest.fixture
def ptx_texts(checked_ptx, monkeypatch):
    """The PTX of every stage that the test uses."""
    monkeypatch.setattr(names, "open_gpu", functools.cache(Gpu))
    return checked_ptx
