"""Finding the values that users' code may read when it runs as plain Python, where nothing tracks it.

It follows the names in the bytecode, so it may find too many. It does not see what comes from a file.
"""

import dis
import functools
import operator
import sys
from collections.abc import Iterable
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from hittable.fields.dependencies import Dependencies, captured_value, global_value, own_member
from hittable.fields.provenance import is_built_in, is_installed, package_of
from hittable.fields.snapshot import MISSING, parts_of

_PLAIN = (int, float, str, bytes, np.generic, type(None))


def possible_reads(classes: Iterable[type], member: str | None = None) -> Dependencies:
    """Return what the classes' own methods may read, or what one member and those that it uses may."""
    bases = [base for cls in classes if not is_built_in(cls) for base in cls.__mro__[:-1]]
    search = _Search(bases)
    search.names |= {member} if member else {name for base in bases if search.covers(base) for name in vars(base)}
    search.run()
    return search.found


class _Names(NamedTuple):
    """The names in a function's bytecode. A chain is a global and the attributes after it, such as `slider.value`."""

    attributes: frozenset[str]
    chains: frozenset[tuple[str, ...]]
    assigned: frozenset[str]


@functools.lru_cache(1024)
def _names_in(code: CodeType) -> _Names:
    attributes, chains, assigned, chain = set[str](), set[tuple[str, ...]](), set[str](), tuple[str, ...]()
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL" or (chain and step.opname == "LOAD_ATTR"):
            chains.add(chain := (step.argval,) if step.opname == "LOAD_GLOBAL" else (*chain, step.argval))
        elif step.opname != "EXTENDED_ARG":
            chain = ()
        if step.opname == "STORE_GLOBAL" or step.opname == "STORE_DEREF":
            assigned.add(step.argval)
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"):
            attributes.add(step.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner = _names_in(constant)
            attributes, chains = attributes | inner.attributes, chains | inner.chains
        else:  # `getattr` may be given it
            attributes |= {x for x in (constant if isinstance(constant, tuple) else [constant]) if isinstance(x, str)}
    return _Names(frozenset(attributes), frozenset(chains), frozenset(assigned))


class _Search:
    def __init__(self, classes: list[type]) -> None:
        self._classes = {cls for cls in classes if not is_built_in(cls)}
        # An installed plugin's code counts.
        self._packages = {package_of(cls.__module__) for cls in self._classes} - sys.stdlib_module_names
        self.found, self.names = Dependencies(is_exact=False), set[str]()
        self._seen: dict[int, Any] = {id(cls): cls for cls in classes}
        self._owners = [(cls, set[str]()) for cls in self._seen.values()]  # each with the names it has been asked for
        self._waiting: list[Any] = []

    def covers(self, code: type | FunctionType) -> bool:
        module = code.__module__ if isinstance(code, type) else str(code.__globals__.get("__name__"))
        return code in self._classes or package_of(module) in self._packages or not is_installed(module)

    def run(self) -> None:
        while True:
            for owner, asked in self._owners:
                for name in self.names - asked:
                    self._waiting.append(self._attribute(owner, name))
                asked |= self.names
            if not self._waiting:
                return
            while self._waiting:
                if not isinstance(value := self._waiting.pop(), _PLAIN) and id(value) not in self._seen:
                    self._seen[id(value)] = value
                    self._visit(value)

    def _attribute(self, owner: Any, name: str) -> Any:
        if not isinstance(owner, type):
            return MISSING if _stored(owner, name) is MISSING else self.found.read(_stored, owner, name)
        if name.startswith("__") and not isinstance(own_member(owner, name), FunctionType):
            return MISSING  # Python leaves notes on a class
        if self.covers(owner):
            return self.found.read(own_member, owner, name)
        return own_member(owner, name) if is_built_in(owner) else MISSING

    def _visit(self, value: Any) -> None:
        self._waiting += parts_of(value)
        if isinstance(value, FunctionType):
            self._function(value)
        elif isinstance(value, type):
            if self.covers(value):
                self._owners.append((value, set()))
                self._waiting += [*value.__bases__, *(self._attribute(value, x) for x in vars(value) if x[:2] == "__")]
            elif isinstance(method := getattr(value, "__getitem__", None), FunctionType) and not is_built_in(value):
                self._waiting.append(method)  # a container such as `UserList`, which names what it keeps its items in
        elif not isinstance(value, ModuleType) or package_of(value.__name__) != "hittable":
            self._owners.append((value, set()))
            self._waiting.append(type(value))

    def _function(self, function: FunctionType) -> None:
        names = _names_in(function.__code__)
        self.names |= names.attributes
        self._waiting.append(getattr(function, "__wrapped__", None))
        if not self.covers(function):
            return
        self._owners.append((function, set()))
        # What the function assigns, such as a counter, is its own state rather than its input.
        for name in set(function.__code__.co_freevars) - names.assigned - {"__class__"}:
            self._waiting.append(self.found.read(captured_value, function, name))
        for name, *attributes in names.chains:
            if name not in names.assigned:
                self._waiting.append(value := self.found.read(global_value, function, name))
                if attributes:
                    self.found.read(_computed, value, ".".join(attributes))


def _stored(owner: Any, name: str) -> Any:
    """Return an attribute that an object holds, without running any code. What it computes and keeps is left out."""
    member = getattr(type(owner), name, None)
    if isinstance(member, MemberDescriptorType):
        return MISSING if name.startswith("__") else getattr(owner, name, MISSING)
    return MISSING if hasattr(member, "__get__") else getattr(owner, "__dict__", {}).get(name, MISSING)


def _computed(owner: Any, attributes: str) -> Any:
    """Return a plain value at the end of a chain of attributes, which a library may compute."""
    try:
        value = operator.attrgetter(attributes)(owner)
    except Exception:
        return MISSING
    return value if isinstance(value, (*_PLAIN, tuple, list, np.ndarray)) else MISSING
