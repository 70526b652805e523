"""Tells our code, and other libraries', from a user's own."""

import sys
import sysconfig
from pathlib import Path, PurePath

LIBRARY_FOLDERS = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


def is_built_in(cls: type) -> bool:
    return package_of(cls.__module__) == "hittable"


def defining_class(cls: type, name: str) -> type | None:
    """Return the class, among `cls` and its bases, that an attribute comes from."""
    return next((base for base in cls.__mro__ if name in vars(base)), None)


def is_users_member(cls: type, name: str) -> bool:
    return (owner := defining_class(cls, name)) is not None and not is_built_in(owner)


def is_installed(module: str) -> bool:
    """Whether the module of that name is ours, Python's or an installed package's, rather than a user's own file."""
    if package_of(module) == "hittable" or package_of(module) in sys.stdlib_module_names:
        return True
    folders = PurePath(getattr(sys.modules.get(module), "__dict__", {}).get("__file__") or "").parts
    return module != "__main__" and ("site-packages" in folders or "dist-packages" in folders)


def package_of(module: str | None) -> str:
    return str(module).partition(".")[0]
