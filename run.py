"""Run hittable from this checkout, with nothing installed but Python.

    python run.py render examples/cornell_box.xml           any hittable command
    python run.py test [PYTEST ARGUMENTS]                   the tests, on every core; with -n 0, in one process
    python run.py benchmark [NAME ...]                      speed, noise and memory
    python run.py emulate arm|windows [PYTEST ARGUMENTS]    tests and examples under QEMU or Wine
    python run.py lint                                      ruff, mypy and import-linter

The first use makes a virtual environment in .venv and installs the package there.
"""

import hashlib
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EXTRAS = {"view": "view", "--denoise": "denoise", "--scheduler": "cluster"}
FILE_EXTRAS = {".step": "cad", ".stp": "cad", ".las": "lidar", ".laz": "lidar", ".gltf": "gltf", ".glb": "gltf"}
# Work stealing keeps neighbouring tests, which share kernels and fixtures, in one process.
IN_PARALLEL = "--numprocesses=logical", "--maxprocesses=8", "--dist=worksteal"


def main(arguments):
    command = arguments[0] if arguments else None
    if command == "test":
        install("test")
        # Tests start Python hundreds of times, and under PYTHONDONTWRITEBYTECODE each would compile the package.
        run("compileall", "-q", "src", folder=ROOT)
        return run("pytest", *IN_PARALLEL, *arguments[1:], folder=ROOT)
    if command == "lint":
        install("lint")
        checks = [("ruff", "check", "."), ("ruff", "format", "--check", "."), ("mypy",)]
        layers = subprocess.call([PYTHON.with_name("lint-imports"), "--no-cache"], cwd=ROOT)
        return max(layers, *(run(*check, folder=ROOT) for check in checks))
    if command == "benchmark":
        install("benchmark")
        os.environ["PYTHONPATH"] = str(ROOT)
        return run("benchmarks", *arguments[1:])
    if command == "emulate":
        install("emulate")
        os.environ["PYTHONPATH"] = str(ROOT / "tests")
        return run("emulated", *arguments[1:])
    install()
    for extra in sorted(extras_for(arguments)):
        install(extra)
    return run("hittable", *arguments)


def extras_for(arguments):
    """Return the extras that a command needs for its options, its files, and the files that its scenes name."""
    extras = {EXTRAS.get(argument.partition("=")[0]) for argument in arguments}
    pending, seen = [Path(argument) for argument in arguments], set()
    while pending:
        path = pending.pop()
        extras.add(FILE_EXTRAS.get(path.suffix.lower()))
        if path.suffix.lower() == ".xml" and os.path.isfile(path) and path.resolve() not in seen:
            seen.add(path.resolve())
            with suppress(OSError, ValueError, LookupError, ElementTree.ParseError):  # hittable reports it
                names = (element.get("file", "") for _, element in ElementTree.iterparse(path))
                pending += [path.parent / name.strip().replace("\\", "/") for name in names if name]
    return extras - {None}


def install(extra=None):
    """Install the package and one of its extras, unless that was done for this folder and this pyproject.toml."""
    fingerprint = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = ENVIRONMENT / f"installed-{extra or 'package'}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == fingerprint:
        return
    print(f"Installing hittable in {ENVIRONMENT}", file=sys.stderr)
    # Also run over an existing environment, to complete one whose making was interrupted.
    set_up(sys.executable, "-m", "venv", ENVIRONMENT)
    target = f".[{extra}]" if extra else "."
    set_up(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target)
    for installed in (stamp, ENVIRONMENT / "installed-package"):
        installed.write_text(fingerprint)


def set_up(*command):
    # Standard output is kept for the command itself, as in `info --json`.
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit(f"Setting up failed at: {' '.join(map(str, command))}")


def run(module, *arguments, folder=None):
    # Ctrl-C reaches the child as well, which cleans up and chooses the exit status.
    signal.signal(signal.SIGINT, lambda *_: None)
    # -P keeps a stray random.py in the current folder from hiding the real one.
    child = subprocess.Popen([PYTHON, "-P", "-m", module, *arguments], cwd=folder)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
