import gc
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from hittable.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _work_in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    def write(name, contents):
        Path(name).parent.mkdir(exist_ok=True)
        text = f"<hittable>\n{contents}\n</hittable>" if name.endswith(".xml") else contents
        Path(name).write_text(text, encoding="utf-8")
        return name

    return write


@pytest.fixture
def hittable(monkeypatch, capsys):
    """Run the command in this process, which is quick."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hittable", *arguments])
        with pytest.raises(SystemExit) as exited:
            main()
        gc.unfreeze()
        return Outcome(exited.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def process():
    """Run the command in a process of its own, as plugins need: their classes cannot be forgotten."""

    def run(*arguments, python_options=()):
        command = [sys.executable, *python_options, "-P", "-m", "hittable", *arguments]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        return Outcome(finished.returncode, finished.stdout, finished.stderr)

    return run
