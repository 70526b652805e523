"""Run tests on another platform, and compare its images of the examples with this one's.

python run.py emulate arm|windows                       the examples, and that platform's usual tests
python run.py emulate arm|windows --examples [FILE ...] all the examples, or those named
python run.py emulate arm|windows PYTEST ARGUMENTS      other tests
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from same_paths import DRIFT_IN_FINE_GEOMETRY, assert_same_image

from emulated import examples, systems

_SYSTEMS = {"arm": systems.arm, "windows": systems.windows}
_SLOW_UNDER_QEMU = "cache", "cpus", "index", "other_cpus", "vectorised"
"""These tests of the compiler start many processes, or are about other CPUs."""

_WITHOUT_LAZRS = (
    "--ignore=tests/formats/test_las.py",
    "--ignore=tests/formats/test_point_files.py",
    "--deselect=tests/formats/test_extras.py::test_a_scene_file_places_each_kind_and_can_be_saved_again",
)
"""Packages written in Rust, such as lazrs and watchfiles, need a library that Wine 8 lacks: bcryptprimitives.dll."""

_USUAL_TESTS = {
    "arm": ["tests/compiler", *(f"--ignore=tests/compiler/test_{name}.py" for name in _SLOW_UNDER_QEMU)],
    "windows": ["tests/images", "tests/formats", *_WITHOUT_LAZRS],
}


def main(system=None, *arguments):
    if system not in _SYSTEMS:
        return __doc__
    python = _SYSTEMS[system]()
    if arguments[:1] == ("--examples",):
        return compare_examples(python, arguments[1:] or examples.NAMES)
    status = 0 if arguments else compare_examples(python, examples.NAMES)
    return subprocess.call([*python, "-m", "pytest", *(arguments or _USUAL_TESTS[system])], cwd=systems.ROOT) or status


def compare_examples(python, names):
    """Print how each image compares with this machine's, and return 1 if any differs by more than rounding."""
    agreeing = 0
    with tempfile.TemporaryDirectory() as folder:
        command = [*python, "-P", examples.__file__, folder, *names]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
            for line in map(str.rstrip, child.stdout):
                if line in names:
                    agreeing += agrees(line, Path(folder) / f"{line}.npz")
                else:
                    print(line)
    print(f"{agreeing} of {len(names)} examples agree")
    return int(agreeing < len(names))


def agrees(name, file):
    with np.load(file) as arrays:
        theirs, ours = SimpleNamespace(**arrays), examples.rendered(name)
    try:
        assert_same_image(theirs, ours, drift=DRIFT_IN_FINE_GEOMETRY)
    except AssertionError as failure:
        print(f"{name}: DIFFERS: {failure}", flush=True)
        return False
    is_identical = np.array_equal(theirs.rgb, ours.rgb) and np.array_equal(theirs.alpha, ours.alpha)
    print(f"{name}: {'identical' if is_identical else 'the same but for rounding'}", flush=True)
    return True


sys.exit(main(*sys.argv[1:]))
