import gc
import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    text = "render and cast on a GPU whatever names no device, and use that GPU in tests/runtime"
    parser.addoption("--gpu", choices=("real", "simulated"), help=text)


def pytest_configure(config):
    gc.set_threshold(20_000)  # a run holds millions of objects, which every full collection visits
    # Set before collection, which imports the package, and in the environment, so that subprocesses share it.
    if not os.environ.get("HITTABLE_CACHE"):
        cache = tempfile.TemporaryDirectory(prefix="hittable-cache-", ignore_cleanup_errors=True)
        config.add_cleanup(cache.cleanup)
        os.environ["HITTABLE_CACHE"] = cache.name


@pytest.fixture(scope="session")
def simulated_driver():
    if sys.platform != "linux":
        pytest.skip("the simulated GPU needs Linux's C library")
    from simulated_gpu.driver import SimulatedDriver

    return SimulatedDriver()


@pytest.fixture
def simulated(simulated_driver, monkeypatch):
    """The simulated GPU, in the place of the driver."""
    monkeypatch.setattr("hittable.runtime.driver.library", lambda: simulated_driver)
    monkeypatch.setattr("hittable.compiler.targets.ptx.assembly", simulated_driver.assembly)
    monkeypatch.setattr("hittable.runtime.names.open_gpu", simulated_driver.opened)
    return simulated_driver


@pytest.fixture
def gpu(request):
    """Makes "cuda" work."""
    if request.config.option.gpu != "real":
        request.getfixturevalue("simulated")


@pytest.fixture(autouse=True)
def _default_device(request, monkeypatch):
    if request.config.option.gpu and request.path.parent.name != "runtime":
        request.getfixturevalue("gpu")
        from hittable.runtime import names

        monkeypatch.setattr(names, "CPU", names.open_gpu(0))


@pytest.fixture(scope="session")
def data():
    """The folder of real files written by others, which their licences keep out of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"needs the third-party sample files in {folder}, which are not part of the project")
    return folder
