"""Prints reference.md, from the classes and functions themselves."""

import importlib
import inspect
import itertools
import re
from pathlib import Path

import typer

import hittable as ht
import hittable.kernel
import hittable.testing
from hittable.cli.app import app

FAMILIES = {
    "Shapes": ht.Shape,
    "Meshes and composites": ht.Hittable,
    "Materials": ht.Material,
    "Textures": ht.Texture,
    "Lights": ht.Light,
    "Backgrounds": ht.Background,
    "Cameras": ht.BaseCamera,
    "Integrators": ht.Integrator,
    "Other classes": object,
}
TOPICS = {  # rules that belong to no public name, and the module whose docstring has them
    "OBJ": "formats.obj",
    "MTL": "formats.obj.mtl",
    "PLY": "formats.ply",
    "STL": "formats.stl",
    "glTF": "formats.gltf",
    "3MF": "formats.threemf",
    "STEP": "formats.step",
    "LAS and LAZ": "formats.las",
    "Default lighting": "formats.default_lighting",
    "Scene XML": "formats.xml",
    "Mitsuba": "formats.mitsuba",
    "Checkpoints": "rendering.checkpoint",
    "Checkpoint files": "rendering.checkpoint.checkpoint",
    "Outputs": "cli.inputs",
    "Scene summaries": "cli.commands.info",
    "The live view's token": "viewer.secret",
}
COMMON_FIELDS = inspect.signature(ht.Material).parameters


def call(name, function):
    """Without annotations, `self`, private arguments, or the keywords that every material takes."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        return name
    kept = [each for each in signature.parameters.values() if each.name != "self" and each.name[0] != "_"]
    if inspect.isclass(function) and ht.Material in function.__mro__[1:]:
        kept = [each for each in kept if each.name not in COMMON_FIELDS or each.kind != each.KEYWORD_ONLY]
    bare = [each.replace(annotation=each.empty, default=_Shown.of(each)) for each in kept]
    return f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"


class _Shown(str):
    __repr__ = str.__str__

    @classmethod
    def of(cls, parameter):
        value = parameter.default
        if isinstance(value, tuple):
            return cls(f"({', '.join(f'{x:g}' for x in value)})")
        return cls("identity") if hasattr(value, "shape") else value


def documentation(thing):
    """Paragraphs; lines such as `name: meaning` and `method(argument) -> result` become lists."""
    for paragraph in (inspect.getdoc(thing) or "").split("\n\n"):
        lines = [""]
        for line in paragraph.splitlines():
            names, colon, meaning = line.partition(": ")
            if colon and all(name.isidentifier() for name in names.split(", ")) and not re.match("[A-Z][a-z]", names):
                lines.append(f"- `{names}`: {meaning}")
            elif re.match(r"\w+\(", line):
                lines.append("- " + re.sub(r"\w+\([^()]*\)", r"`\g<0>`", line))
            elif line.startswith("- "):
                lines.append(line)
            else:
                lines[-1] = f"{lines[-1]} {line.strip()}".lstrip()
        yield "\n".join(lines).strip()


def methods(cls, exported):
    """Those that it has and no exported base has, each with its documentation's paragraphs."""
    inherited = {name for base in cls.__mro__[1:] if base in exported or base is tuple for name in dir(base)}
    ours = [base for base in cls.__mro__ if base.__module__.startswith("hittable")]
    for name in dict.fromkeys(name for base in ours for name in vars(base)):
        member = getattr(cls, name, None)
        if name[0] != "_" and name not in inherited and (inspect.isroutine(member) or isinstance(member, property)):
            yield f"`{call(name, member) if callable(member) else name}`", list(filter(None, documentation(member)))


def entry(name, thing, exported):
    yield f"### {name}"
    image = f"images/{re.sub(r'(?<=.)(?=[A-Z])', '_', name).lower()}.jpg"
    if inspect.isclass(thing) and (Path(__file__).parent / image).exists():
        yield f'<img src="{image}" align="right" alt="">'
    yield "From `RayCaster`." if thing in (ht.Hits, ht.Crossings) else f"`{call(name, thing)}`"
    yield from documentation(thing)
    found = dict(methods(thing, exported)) if inspect.isclass(thing) else {}
    if optional := [member.split("(")[0] + "`" for member, text in found.items() if "(" in member and not text]:
        yield f"Of the optional methods, it has {', '.join(optional)}."
    for member, text in found.items():
        if text:
            yield from (f"**{member}** {text[0]}", *text[1:])


def commands():
    """Each command, with the flags that `--help` lists."""
    for name, command in typer.main.get_command(app).commands.items():
        flags = []
        for flag in command.params:
            if flag.param_type_name == "option":
                spelling = ", ".join(flag.opts + flag.secondary_opts) + ("" if flag.is_flag else f" {flag.metavar}")
                flags.append(f"- `{spelling}`: {' '.join(flag.help.split())}")
        yield from (f"### hittable {name}", command.help, "\n".join(flags))


def sections():
    left = {name: getattr(ht, name) for name in ht.__all__}
    for heading, base in FAMILIES.items():
        family = [name for name, thing in left.items() if inspect.isclass(thing) and issubclass(thing, base)]
        yield heading, {name: left.pop(name) for name in sorted(family, key=lambda name: left[name] is not base)}
    yield "Functions", {name: thing for name, thing in left.items() if inspect.isfunction(thing)}
    for module in (ht.kernel, ht.testing):
        yield module.__name__, {name: getattr(module, name) for name in module.__all__ if name not in ht.__all__}


def page():
    yield "# Reference"
    yield (
        "This page has the exact rules of every class, function and command. It is made from their docstrings by "
        "`python docs/reference.py > docs/reference.md`. A class also has the members of the first in its section, and "
        "every material takes the keywords of `Material`. `Point`, `Vector`, `Color`, `Scalar`, `ImageFile`, "
        "`KEYWORD_ONLY`, `SPECIALIZED`, `UNTEXTURED` and `NON_COLOR` are for [annotations](extending.md#fields)."
    )
    headings = [*dict(sections()), "Command line", "Files"]
    yield ", ".join(f"[{each}](#{each.lower().replace(' ', '-').replace('.', '')})" for each in headings)
    exported = [getattr(ht, name) for name in ht.__all__]
    for heading, things in sections():
        yield f"## {heading}"
        yield from itertools.chain.from_iterable(entry(*pair, exported) for pair in things.items())
    yield "## Command line"
    yield from commands()
    yield "## Files"
    for heading, module in TOPICS.items():
        yield from (f"### {heading}", *documentation(importlib.import_module(f"hittable.{module}")))


if __name__ == "__main__":
    print("\n\n".join(filter(None, page())))
