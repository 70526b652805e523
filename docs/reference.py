"""Prints reference.md, from the classes and functions themselves."""

import inspect
import itertools
import re

import hittable as ht
import hittable.kernel
import hittable.testing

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


def call(name, function):
    """Without annotations, `self` or private arguments."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        return name
    kept = [each for each in signature.parameters.values() if each.name != "self" and each.name[0] != "_"]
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
    """Paragraphs; those that explain arguments, as `name: meaning`, become lists."""
    for paragraph in (inspect.getdoc(thing) or "").split("\n\n"):
        lines = [""]
        for line in paragraph.splitlines():
            names, colon, meaning = line.partition(": ")
            if colon and all(name.isidentifier() for name in names.split(", ")) and not re.match("[A-Z][a-z]", names):
                lines.append(f"- `{names}`: {meaning}")
            elif re.match(r"- |    \w+\(", line):
                lines.append(f"- {line.strip(' -')}")
            else:
                lines[-1] = f"{lines[-1]} {line.strip()}".lstrip()
        yield "\n".join(lines).strip()


def methods(cls, exported):
    """Those that it has and no exported base has, each with the start of its documentation."""
    inherited = {name for base in cls.__mro__[1:] if base in exported or base is tuple for name in dir(base)}
    ours = [base for base in cls.__mro__ if base.__module__.startswith("hittable")]
    for name in dict.fromkeys(name for base in ours for name in vars(base)):
        member = getattr(cls, name, None)
        if name[0] != "_" and name not in inherited and (inspect.isroutine(member) or isinstance(member, property)):
            summary = next(documentation(member)).replace("|", "\\|").replace("\n", " ")
            yield f"`{call(name, member) if callable(member) else name}`", summary


def entry(name, thing, exported):
    is_result = thing in (ht.Hits, ht.Crossings)
    yield from (f"### {name}", "From `RayCaster`." if is_result else f"`{call(name, thing)}`", *documentation(thing))
    found = dict(methods(thing, exported)) if inspect.isclass(thing) else {}
    if rows := [f"| {member} | {summary} |" for member, summary in found.items() if summary]:
        yield "\n".join(["| member | |", "|---|---|", *rows])
    if optional := [member.split("(")[0] + "`" for member, summary in found.items() if "(" in member and not summary]:
        yield f"Of the optional methods, it has {', '.join(optional)}."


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
        "Made from the source by `python docs/reference.py > docs/reference.md`. A class also has the members of its "
        "family's first. `Point`, `Vector`, `Color`, `Scalar`, `ImageFile`, `KEYWORD_ONLY`, `SPECIALIZED`, "
        "`UNTEXTURED` and `NON_COLOR` are for [annotations](extending.md#fields)."
    )
    exported = [getattr(ht, name) for name in ht.__all__]
    for heading, things in sections():
        yield f"## {heading}"
        yield from itertools.chain.from_iterable(entry(*pair, exported) for pair in things.items())


if __name__ == "__main__":
    print("\n\n".join(filter(None, page())))
