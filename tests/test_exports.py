import subprocess
import sys

import pytest

import hittable as ht


@pytest.mark.parametrize("name", ht.__all__)
def test_every_public_name_can_be_imported(name):
    assert getattr(ht, name) is not None


def test_importing_the_package_does_not_import_numpy():
    subprocess.run([sys.executable, "-c", "import hittable, sys; assert 'numpy' not in sys.modules"], check=True)


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(ht, "Spehre")
