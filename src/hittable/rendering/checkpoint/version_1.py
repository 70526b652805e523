"""Reading checkpoints of version 1. Its digests must stay exactly as they are, to recognise those files."""

import dis
import enum
import functools
import sys
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.fields.dependencies import captured_value
from hittable.fields.derived import derived
from hittable.fields.provenance import is_built_in, is_installed, package_of
from hittable.film.film import sum_count
from hittable.geometry.hittable import Hittable
from hittable.rendering.checkpoint.digests import digest, instructions_of, plain_digest
from hittable.rendering.checkpoint.scene_digest import SceneDigest
from hittable.scene.scene import Scene

_WRAPPERS: dict[type, tuple[str, ...]] = {
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    derived: ("_function",),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
    MethodType: ("__func__", "__self__"),
    enum.Enum: ("name", "value"),
}


def difference_from(header: Mapping[str, Any], scene: Scene) -> str | None:
    """Say what a checkpoint was made with, its settings aside."""
    contents = _SceneDigest()
    if header["scene"] != contents.of(scene).hex():
        return "another scene"
    if header["code"] != _code_digest(list(contents.classes)).hex():
        return "other code in the scene's own classes, or another version of Python"
    return None


def migrate_catchers(old: NDArray[Any], sums: NDArray[Any]) -> None:
    """Fill in sums from the old ones, whose third and last plane held a catcher's light and its reference in grey."""
    if old.shape != (*sums.shape[:2], sum_count(3)) or old.dtype != sums.dtype:
        raise ValueError(f"sums is not {sums.dtype} of shape {(*sums.shape[:2], sum_count(3))}")
    sums[..., :8], sums[..., -1] = old[..., :8], old[..., -1]
    sums[..., 8:11], sums[..., 12:15] = old[..., 8:9], old[..., 9:10]


class _SceneDigest(SceneDigest):
    rounds = False

    def _unnamed(self, thing: Hittable, values: dict[str, Any]) -> dict[str, Any]:
        return values


def _code_digest(classes: Sequence[type]) -> bytes:
    """Digest the classes' methods and constants, and the functions and values that those refer to."""
    reader = _Reader({package_of(base.__module__) for cls in classes for base in cls.__mro__})
    return digest(*map(reader.of, classes))


class _Reader:
    def __init__(self, packages: set[str]) -> None:
        self._packages = packages - {"hittable", *sys.stdlib_module_names}  # an installed plugin's code counts
        self._seen: dict[int, tuple[int, object]] = {}

    def of(self, value: Any, names: frozenset[str] = frozenset()) -> bytes:
        """Digest a value. `names` are the attributes that the code in hand reads, of a module say."""
        for cls, attributes in _WRAPPERS.items():
            if isinstance(value, cls):
                return digest(cls.__name__, *[self.of(getattr(value, name), names) for name in attributes])
        if plain := plain_digest(value, rounds=False):
            return digest(plain, str(isinstance(value, float)))  # 1 and 1.0 compile differently
        if isinstance(value, tuple):
            return digest("tuple", self.of(type(value)), *[self.of(item, names) for item in value])
        if isinstance(value, set | frozenset):
            return digest("set", *sorted(map(self.of, value)))
        if isinstance(value, CodeType):
            return digest("code", *instructions_of(value, self.of))
        if isinstance(value, ModuleType):
            if not self._covers(value.__name__):
                return digest("module", package_of(value.__name__))
            read = sorted(names & vars(value).keys())
            return digest("module", *[self.of((name, vars(value)[name]), names - {name}) for name in read])
        if id(value) in self._seen:  # which may be a cycle
            return digest("seen", str(self._seen[id(value)][0]))
        self._seen[id(value)] = len(self._seen), value
        return digest(*self._parts(value, names))

    def _parts(self, value: Any, names: frozenset[str]) -> Sequence[str | bytes]:
        if isinstance(value, np.ndarray):
            value = value.tolist()
        if isinstance(value, list | dict):
            return ["items", self.of(tuple(value.items() if isinstance(value, dict) else value), names)]
        if isinstance(value, type):
            return self._class(value) if self._covers(value.__module__) else ["library", value.__name__]
        if isinstance(value, FunctionType) and self._covers(value.__globals__.get("__name__")):
            return self._function(value)
        if wrapped := getattr(value, "__dict__", {}).get("__wrapped__"):
            return [self.of(wrapped)]
        if self._covers(type(value).__module__) or is_built_in(type(value)):
            state = {name: getattr(value, name, None) for name in _state_of(value)}
            return ["object", self.of(type(value)), self.of(state, names)]
        if package_of(type(value).__module__) == "types" and hasattr(value, "__dict__"):  # a SimpleNamespace
            return ["object", self.of(dict(vars(value)), names)]
        return ["library", str(getattr(value, "__name__", type(value).__name__))]

    def _class(self, cls: type) -> list[str | bytes]:
        ours = [base for base in cls.__mro__ if is_built_in(base)]
        members = {}
        for name, member in sorted(vars(cls).items()):
            if (own := _as_written(member)) is not member and own is _as_written(getattr(super(cls, cls), name, None)):
                continue  # it is inherited, and only the wrapper is on this class
            member = own
            # Python and our base classes both leave notes on a class, which differ from version to version.
            is_note = name.startswith("__") or (name.startswith("_") and any(hasattr(base, name) for base in ours))
            if not is_note or (isinstance(member, FunctionType) and not name.startswith("__annotate")):
                members[name] = member
        kinds = tuple((field.name, field.kind.value) for field in vars(cls).get("_declared_fields", ()))
        return ["class", cls.__name__, self.of(cls.__bases__), self.of(kinds), self.of(members)]

    def _function(self, function: FunctionType) -> list[str | bytes]:
        codes = list(_nested(function.__code__))
        names = frozenset(name for code in codes for name in code.co_names)
        loaded = {step.argval for code in codes for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
        outer = {name: function.__globals__[name] for name in sorted(loaded & function.__globals__.keys())}
        outer |= {name: captured_value(function, name) for name in function.__code__.co_freevars}
        parts = function.__code__, function.__defaults__, function.__kwdefaults__, outer
        return ["function", self.of(parts, names)]

    def _covers(self, module: str | None) -> bool:
        return package_of(module) in self._packages or not is_installed(str(module))


def _as_written(member: Any) -> Any:
    """Return a method without the wrappers that 0.1.0 did not add."""
    while isinstance(member, FunctionType) and vars(member).keys() & {"_has_optional_u", "_collects_fields"}:
        member = member.__wrapped__  # type: ignore[attr-defined]
    return member


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _state_of(value: object) -> list[str]:
    """List an object's own attributes, without those that it computes and keeps."""
    cls = type(value)
    slots = [name for base in cls.__mro__ for name in vars(base).get("__slots__", ()) if not name.startswith("__")]
    held = [name for name in getattr(value, "__dict__", ()) if not hasattr(getattr(cls, name, None), "__get__")]
    return sorted(name for name in slots + held if not (is_built_in(cls) and name.startswith("_")))
