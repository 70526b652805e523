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

_NEED_LAZRS = "las", "point_files"
"""Packages written in Rust, such as lazrs and watchfiles, need a library that Wine 8 lacks: bcryptprimitives.dll."""

_USUAL_TESTS = {
    "arm": ["tests/compiler", *(f"--ignore=tests/compiler/test_{name}.py" for name in _SLOW_UNDER_QEMU)],
    "windows": ["tests/images", "tests/formats", *(f"--ignore=tests/formats/test_{name}.py" for name in _NEED_LAZRS)],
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
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*python, "-P", examples.__file__, folder, *names], check=True)
        for name in names:
            with np.load(Path(folder) / f"{name}.npz") as arrays:
                theirs, ours = SimpleNamespace(**arrays), examples.rendered(name)
            try:
                assert_same_image(theirs, ours, drift=DRIFT_IN_FINE_GEOMETRY)
            except AssertionError as failure:
                status = 1
                print(f"{name}: DIFFERS: {failure}")
            else:
                is_identical = np.array_equal(theirs.rgb, ours.rgb) and np.array_equal(theirs.alpha, ours.alpha)
                print(f"{name}: {'identical' if is_identical else 'the same but for rounding'}")
    return status


sys.exit(main(*sys.argv[1:]))
