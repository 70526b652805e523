import pytest

from hittable.compiler.targets import ptx


@pytest.fixture
def ptx_texts(gpu, monkeypatch):
    """Those that the test compiles. None may use float64, but for the stages that read and write a caller's rays."""
    texts, assembly = [], ptx.assembly

    def checked(text, title):
        texts.append(code := assembly(text, title))
        assert b".f64" not in code or title.startswith("RayCaster"), f"{title} uses float64"
        return code

    monkeypatch.setattr(ptx, "assembly", checked)
    monkeypatch.setattr("hittable.compiler.targets.kernels._known", {})
    return texts
