import os
from pathlib import Path

import pytest

from hittable.errors import FileError
from hittable.formats.isolation import run_isolated


def test_what_a_decoder_prints_is_returned_and_not_shown(capfd):
    assert run_isolated(Path("a"), os.write, 1, b"chatter") == (7, "chatter")
    assert capfd.readouterr() == ("", "")


def test_a_decoder_that_ends_its_process_gives_an_error():
    with pytest.raises(FileError, match=r"a\.laz: its decoder crashed"):
        run_isolated(Path("a.laz"), os._exit, 134)


def test_a_decoders_exception_names_the_file():
    with pytest.raises(FileError, match=r"a\.laz: cannot decode it: ValueError: invalid literal"):
        run_isolated(Path("a.laz"), int, "x")
