"""Other platforms' Pythons on Linux on x86-64: conda-forge's interpreter and PyPI's wheels, under an emulator."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_FOLDER = ROOT / ".venv" / "emulated"
_PYTHON = "3.11"
"""Later ones ask Windows for its version in a way that Wine 8 lacks."""

_NEOVERSE_N1 = """processor\t: 0
Features\t: fp asimd aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp
CPU implementer\t: 0x41
CPU part\t: 0xd0c
"""


def arm():
    """Set up Linux on a Neoverse N1 under QEMU, and return the command that starts its Python."""
    _require("qemu-aarch64", "qemu-user")
    prefix = _FOLDER / "arm"
    _create(prefix, "linux-aarch64", "sysroot_linux-aarch64=2.34")
    _install(prefix / f"lib/python{_PYTHON}/site-packages", "aarch64-manylinux_2_34")
    # LLVM reads the CPU's model from this file, and QEMU would show it the host's.
    root = prefix / "aarch64-conda-linux-gnu" / "sysroot"
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc" / "cpuinfo").write_text(_NEOVERSE_N1)
    # Python takes this script for `sys.executable`, so its child processes are emulated too.
    script = prefix / "bin" / "emulated-python"
    emulator = shlex.join(["qemu-aarch64", "-cpu", "neoverse-n1", "-L", str(root)])
    libraries = shlex.quote(f"LD_LIBRARY_PATH={prefix / 'lib'}")
    python = shlex.quote(str(prefix / "bin" / f"python{_PYTHON}"))
    script.write_text(f'#!/bin/sh\nexec {emulator} -E {libraries} -0 "$0" {python} "$@"\n')
    script.chmod(0o755)
    return [script]


def windows():
    """Set up Windows under Wine, and return the command that starts its Python."""
    _require("wine", "wine and wine64")
    prefix = _FOLDER / "windows"
    _create(prefix, "win-64")
    _install(prefix / "Lib" / "site-packages", "x86_64-pc-windows-msvc")
    # Wine's own C runtime lacks functions that NumPy calls, so Microsoft's is used, which comes with this Python.
    settings = [f"WINEPREFIX={_FOLDER / 'wine'}", "WINEDEBUG=-all", "WINEDLLOVERRIDES=ucrtbase=n,b;mscoree,mshtml="]
    # Under Wine, Python cannot start if its output goes straight to a file.
    piped = ["bash", "-o", "pipefail", "-c", '"$@" 2>&1 | cat', "bash"]
    return [*piped, "env", *settings, "wine", prefix / "python.exe"]


def _require(program, packages):
    if not shutil.which(program):
        sys.exit(f"This needs {program}. Debian and Ubuntu have it in {packages}.")


def _create(prefix, platform, *packages):
    if (done := prefix / "created").exists():
        return
    if not shutil.which("micromamba"):
        sys.exit("This needs micromamba, to fetch the other platform's Python.")
    command = ["micromamba", "create", "--yes", "--quiet", "--no-pyc", "--prefix", prefix, "--platform", platform]
    command += ["--override-channels", "--channel", "conda-forge", f"python={_PYTHON}", *packages]
    subprocess.run(command, env=os.environ | {"CONDA_OVERRIDE_GLIBC": "2.34"}, check=True)
    done.touch()


def _install(folder, platform):
    """Install this checkout and what its tests need. Unlike pip, uv reads requirements as another platform would."""
    command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--target", folder, "--only-binary", ":all:"]
    command += ["--python-version", _PYTHON, "--python-platform", platform, "--editable", f"{ROOT}[test]"]
    subprocess.run(command, check=True)
