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
        ("import hittable as ht\nclass A(ht.Shape):\n    name: float\n", "p.py, line 2: A: a field cannot be called"),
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
