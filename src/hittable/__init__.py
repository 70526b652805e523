"""A fast ray tracer whose shapes and materials are plain Python classes."""

import ast
import importlib
import pkgutil

# __init__.pyi lists the public names. Each is imported on first use, so that `hittable --help` loads no NumPy or LLVM.
_MODULES = {
    alias.name: statement.module
    for statement in ast.parse(pkgutil.get_data(__name__, "__init__.pyi")).body
    for alias in statement.names
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}{_advice(name)}")
    value = globals()[name] = getattr(importlib.import_module(_MODULES[name]), name)
    return value


def _advice(name: str) -> str:
    is_kernels = not name.startswith("_") and name in importlib.import_module("hittable.kernel").__all__
    return f"; write `from hittable.kernel import {name}`" if is_kernels else ""


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
