"""The public surface: what it holds, and that it is documented and typed."""

import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

from surface import exports, members

import hittable as ht

HERE = Path(__file__).parent


def test_nothing_is_removed_from_the_public_surface_or_added_by_accident():
    """To add something, write `python tests/surface.py` to surface.txt. A new process has no test's classes."""
    said = subprocess.run([sys.executable, HERE / "surface.py"], capture_output=True, text=True, check=True).stdout
    listed, present = (
        {(name, word) for name, _, words in (line.partition(" =") for line in lines) for word in ["", *words.split()]}
        for lines in ((HERE / "surface.txt").read_text().splitlines(), said.splitlines())
    )
    assert not listed - present, "users' programs would break"
    assert not present - listed, "this would have to be kept for ever"


def test_public_classes_functions_and_methods_are_documented():
    things = {name: value for name, value in exports() if inspect.isclass(value) or inspect.isfunction(value)}
    for name, cls in list(things.items()):
        if inspect.isclass(cls):
            optional = re.findall(r"(\w+)\(", "".join(base.__doc__ or "" for base in cls.__mro__[1:]))
            methods = {x for x, value in members(cls).items() if inspect.isfunction(value) and x not in optional}
            things |= {f"{name}.{method}": getattr(cls, method) for method in methods}
    assert not [name for name, value in things.items() if not inspect.getdoc(value)]


def test_a_users_script_runs_and_passes_mypy(tmp_path):
    runpy.run_path(HERE / "users_script.py")["main"](tmp_path)
    (tmp_path / "names.py").write_text(f"from hittable import {', '.join(ht.__all__)}\n")
    (tmp_path / "wrong.py").write_text("import hittable as ht\nht.Spehre\nht.render(ht.Sphere(), samples='many')\n")
    command = [sys.executable, "-m", "mypy", "--strict", HERE / "users_script.py", "names.py", "wrong.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert [line.split(": ")[0] for line in said.splitlines() if ": error:" in line] == ["wrong.py:2", "wrong.py:3"], (
        said
    )


def test_importing_the_package_does_not_import_numpy():
    subprocess.run([sys.executable, "-c", "import hittable, sys; assert 'numpy' not in sys.modules"], check=True)


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(ht, "Spehre")
