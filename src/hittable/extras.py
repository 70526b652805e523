"""The optional packages, and the commands that install them."""

import sys

REQUIREMENTS = {
    "cad": ["cascadio>=0.1.1,<0.2"],
    "cluster": ["cloudpickle>=3", "distributed>=2025.1"],
    "denoise": ["mitsuba-oidn>=0.1.2"],
    "gltf": ["meshopt>=0.1", "opengl-basisu>=0.1.0a2"],
    "lidar": ["laspy>=2.6", "lazrs>=0.8"],
    "notebook": ["anywidget>=0.9", "cloudpickle>=3"],
    "view": ["aiohttp>=3.10", "cloudpickle>=3", "watchfiles>=1"],
}


def install_advice(extra: str, only: str = "") -> str:
    """Say how to install an extra's packages for this Python, or `only` the one whose name starts so.

    The packages are named themselves, since a pip that does not have hittable would look for it on PyPI, where it is
    not. Double quotes work in every shell.
    """
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    wanted = " ".join(f'"{each}"' for each in REQUIREMENTS[extra] if each.startswith(only))
    return f"to install it, run: {python} -m pip install {wanted}"
