"""Everything that a user's program may rely on, a line each. Run as a script, it prints them."""

import inspect
import re
from typing import get_origin

import typer

import hittable as ht
import hittable.kernel
import hittable.testing
from hittable.cli.app import app
from hittable.cli.commands.listing import catalogue_lines
from hittable.fields.field import fields_of
from hittable.fields.plugin import Plugin

RESULTS = "hittable.Hits", "hittable.Crossings"
"""Users read these, and never make them."""


def exports():
    for module in (ht, ht.kernel, ht.testing):
        yield from ((f"{module.__name__}.{name}", getattr(module, name)) for name in module.__all__)


def members(cls):
    """The public ones that the package defines for it."""
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith("hittable")]
    found = {name: None for base in ours for name in vars(base).get("__annotations__", ())}
    found |= {name: value for base in ours for name, value in vars(base).items()}
    fields = {field.name for field in fields_of(cls)} if issubclass(cls, Plugin) else set()
    return {name: value for name, value in sorted(found.items()) if name[0] != "_" and name not in fields}


def _arguments(function):
    """With the places of those that may be given by position."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        each.name if each.kind is each.KEYWORD_ONLY else f"{k}:{each.name}"
        for k, each in enumerate(parameters)
        if each.name[0] != "_"
    ]


def surface():
    """The words that belong to each name."""
    found = {}
    for name, value in exports():
        found[name] = _arguments(value) if not get_origin(value) and name not in RESULTS else []
        if inspect.isclass(value):
            found[name] += [f".{member}" for member in members(value)]
            optional = re.findall(r"(\w+)\(", "".join(base.__doc__ or "" for base in value.__mro__[1:]))
            for member in members(value):
                is_inherited = any(hasattr(base, member) for base in value.__mro__[1:] if base.__name__ in ht.__all__)
                if inspect.isroutine(method := getattr(value, member, None)) and not (
                    is_inherited or member in optional
                ):
                    found[f"{name}.{member}"] = _arguments(method)
    for name, command in typer.main.get_command(app).commands.items():
        found[f"$ hittable {name}"] = [flag for each in command.params for flag in each.opts if flag[0] == "-"]
    for line in catalogue_lines():
        if element := re.search(r"<(\S+?)( .*)?>$", line):
            found[f"<{element[1]}>"] = re.sub(r'="[^"]*"', "", element[2] or "").split()
        elif line.startswith("other elements:"):
            found["<>"] = line.partition(":")[2].replace(",", "").split()
    return found


if __name__ == "__main__":
    for name, words in sorted(surface().items()):
        print(name, "=", *words)
