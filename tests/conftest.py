import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_configure(config):
    # Set before collection, which imports the package, and in the environment, so that subprocesses share it.
    if not os.environ.get("HITTABLE_CACHE"):
        cache = tempfile.TemporaryDirectory(prefix="hittable-cache-", ignore_cleanup_errors=True)
        config.add_cleanup(cache.cleanup)
        os.environ["HITTABLE_CACHE"] = cache.name


@pytest.fixture(scope="session")
def data():
    """The folder of real files written by others, which their licences keep out of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"needs the third-party sample files in {folder}, which are not part of the project")
    return folder
