import os
import subprocess
import sys

import pytest

BALL = "import hittable as ht\n\nclass Ball(ht.Sphere):\n    spin: float = 2.5\n"


@pytest.mark.parametrize("name", ["ball.py", "my plug-ins/ball.v2.py", "random.py", "hittable.py"])
def test_a_plugins_classes_are_listed_whatever_its_name(process, write, name):
    status, out, err = process("list", "--plugin", write(name, BALL))
    assert (status, err) == (0, "")
    assert 'spin="2.5"' in out


def test_a_plugin_imports_its_neighbour_and_each_runs_once(process, write):
    write("lib/ball.py", BALL + "print('running ball')\n")
    write("lib/egg.py", "from ball import Ball\nclass Egg(Ball): pass\nif __name__ == '__main__': raise OSError\n")
    for first, second in [("ball", "egg"), ("egg", "ball")]:
        status, out, _ = process("list", "Egg", "--plugin", f"lib/{first}.py", "--plugin", f"lib/{second}.py")
        assert (status, out.count("running ball")) == (0, 1)
        assert "spin" in out


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\ndef f(:\n", "p.py, line 2: SyntaxError: "),
        ("def f():\n    return 1 / 0\nf()\n", "p.py, line 2: ZeroDivisionError: division by zero"),
        ("\nimport json; json.loads('')\n", "p.py, line 2: JSONDecodeError: "),
        ("\nimport not_installed\n", "p.py, line 2: ModuleNotFoundError: "),
        ("\nraise SystemExit(0)\n", "p.py, line 2: SystemExit: 0"),
        ("import neighbour\n", "neighbour.py, line 3: SyntaxError: "),
        ("import hittable as ht\nclass A(ht.Shape):\n    id: float\n", "p.py, line 2: A: a field cannot be called"),
        (BALL + "    def __init__(self):\n        raise KeyError('late')\n", "p.py, line 6: KeyError: 'late'"),
    ],
)
def test_a_plugins_failure_is_one_line(process, write, source, message):
    write("neighbour.py", "\n\n)\n")
    status, _, err = process("info", write("a.xml", "<ball/>"), "--plugin", write("p.py", source))
    assert (status, err.count("\n")) == (1, 1)
    assert message in err


def test_a_missing_plugin(hittable):
    status, _, err = hittable("list", "--plugin", "missing.py")
    assert status == 1
    assert err.startswith("error: missing.py: ")


def test_ctrl_c_has_status_130(process, write):
    plugin = write("p.py", "import signal\nsignal.signal(2, signal.default_int_handler)\nsignal.raise_signal(2)\n")
    assert process("list", "--plugin", plugin) == (130, "", "interrupted\n")


@pytest.fixture
def install(write, monkeypatch, tmp_path):
    """Make a package look installed to the processes that the test starts."""

    def install(name, source):
        write(f"site/{name}.py", source)
        write(f"site/{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        write(f"site/{name}-1.0.dist-info/entry_points.txt", f"[hittable.plugins]\nshapes = {name}\n")

    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path / "site"), *map(os.path.abspath, sys.path)]))
    return install


def test_installed_classes_are_at_hand_and_a_broken_package_is_a_warning(process, install):
    install("balls", BALL)
    install("broken", "raise SystemExit('no licence')\n")
    status, out, err = process("list")
    assert (status, err) == (0, "warning: the plugin 'shapes' of broken (broken) failed: SystemExit: no licence\n")
    assert 'spin="2.5">  (from balls)' in out
    assert process("--help").err == ""


def test_load_finds_installed_classes_and_a_users_own_hides_them(install, write):
    install("balls", BALL + "class Egg(Ball): pass\n")
    write("a.xml", "<ball/><egg/>")
    script = BALL + "assert [type(x).__module__ for x in ht.load('a.xml').world] == ['__main__', 'balls']"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_file_that_a_plugin_leaves_open_is_written_at_exit(process, write, tmp_path):
    source = BALL + "    def area(self):\n        return 1.0\nlog = open('log.txt', 'w')\nlog.write('ran')\n"
    arguments = write("ball.xml", "<ball/>"), "--plugin", write("ball.py", source), "--size", "2x2", "--samples", "1"
    assert process("render", *arguments).status == 0
    assert (tmp_path / "log.txt").read_text() == "ran"


def test_a_plugins_integrator_runs_compiled_or_as_plain_python(process, write, tmp_path):
    source = "import hittable as ht\nclass Flat(ht.Integrator):\n    def radiance(self, ray, scene):\n        {}\n"
    flags = write("a.xml", "<sphere/>"), "--integrator", "Flat", "--size", "2x1", "--samples", "1"
    for body, more, printed in [("return 1", (), ""), ("return print('ray') or 1", ("--no-compiled",), "ray\n" * 2)]:
        plugin = write("flat.py", source.format(body))
        status, out, _ = process("render", *flags, "--plugin", plugin, "-o", tmp_path / "a.png", "-q", *more)
        assert (status, out) == (0, printed)
