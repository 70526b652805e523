"""Liveness analysis of the IR, and moving values to the stack so that a function can be entered in the middle."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from hittable.compiler.codegen.emitter import Block, emitter

_NAME = re.compile(r"%v\d+")
_LABEL = re.compile(r"label %(\w+)")
_INCOMING = re.compile(r"(%v\d+), %(\w+)\]")
_TYPE = r"<\d+ x \w+>|\bi\d+\b|\bfloat\b|\bdouble\b|\bptr\b"
_HAS_EFFECT = ("call i32 %", "call i32 @SWITCH", "atomicrmw", "load volatile")


def _parts(line: str) -> tuple[str | None, list[str]]:
    """Return the value that an instruction defines, and those that it uses."""
    names = _NAME.findall(line)
    return (names[0], names[1:]) if line.startswith("%v") else (None, names)


def remove_dead(blocks: Sequence[Block]) -> None:
    """Remove the instructions that nothing with an effect depends on. No other block may use their values."""
    operands, pending = dict[str, list[str]](), list[str]()
    for line in (line for block in blocks for line in (*block.phis, *block.lines)):
        target, used = _parts(line)
        if target:
            operands[target] = used
        if not target or line.partition(" = ")[2].startswith(_HAS_EFFECT):
            pending += [target] if target else used
    needed = set[str | None]({None})
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += operands.get(name, ())
    for block in blocks:
        block.phis = [line for line in block.phis if _parts(line)[0] in needed]
        block.lines = [line if _parts(line)[0] in needed else "" for line in block.lines]


def live_values(blocks: Sequence[Block], more_edges: Mapping[Block, Block]) -> dict[Block, set[str]]:
    """Return, for each block, the values of these blocks that are live at its start."""
    by_label = {block.label: block for block in blocks}
    live, defined, at_end = dict[Block, set[str]](), dict[Block, set[str]](), defaultdict[str, set[str]](set)
    successors = {}
    for block in blocks:
        parts = list(map(_parts, block.lines))
        defined[block] = {target for target, _ in (*map(_parts, block.phis), *parts) if target}
        live[block] = {name for _, used in parts for name in used} - defined[block]
        for name, label in _INCOMING.findall("".join(block.phis)):
            at_end[label].add(name)
        successors[block] = [by_label[x] for x in _LABEL.findall("".join(block.lines[-1:])) if x in by_label]
        successors[block] += [more_edges[block]] if block in more_edges else []
    own, has_changed = set[str]().union(*defined.values()), True
    while has_changed:
        has_changed = False
        for block in reversed(blocks):
            more = at_end[block.label].union(*[live[x] for x in successors[block]]) - defined[block] - live[block]
            live[block] |= more
            has_changed |= bool(more)
    return {block: names & own for block, names in live.items()}


def types_of(blocks: Sequence[Block], names: set[str]) -> dict[str, str]:
    """Return values' LLVM types. An operand that is written without one has the first that its instruction names."""
    types: dict[str, str] = {}
    for line in (line for block in blocks for line in (*block.phis, *block.lines)):
        for name in names.intersection(_parts(line)[1]) - types.keys():
            found = re.search(rf"({_TYPE}) {name}\b", line) or re.search(f"({_TYPE})", line)
            assert found
            types[name] = found[1]
    return types


def demote(blocks: Sequence[Block], types: Mapping[str, str]) -> dict[str, str]:
    """Give each of these values a stack slot, which every other block reads it from. Returns the slots."""
    out = emitter()
    slots = {name: out.fresh() for name in types}
    out.entry.phis += [f"{slots[name]} = alloca {kind}" for name, kind in types.items()]
    loads = defaultdict[str, list[str]](list)

    def loaded(name: str, lines: list[str]) -> str:
        lines.append(f"{(copy := out.fresh())} = load {types[name]}, ptr {slots[name]}")
        return copy

    def store(name: str | None) -> list[str]:
        return [f"store {types[name]} {name}, ptr {slots[name]}"] if name and name in types else []

    for block in blocks:
        block.phis = [
            _INCOMING.sub(lambda x: f"{loaded(x[1], loads[x[2]])}, %{x[2]}]" if x[1] in types else x[0], line)
            for line in block.phis
        ]
    for block in blocks:
        here = {_parts(line)[0] for line in (*block.phis, *block.lines)}
        lines = [each for line in block.phis for each in store(_parts(line)[0])]
        for line in block.lines:
            target, used = _parts(line)
            for name in sorted(types.keys() & set(used) - here):
                line = re.sub(rf"{name}\b", loaded(name, lines), line)
            lines += [line, *store(target)]
        block.lines = [*lines[:-1], *loads[block.label], *lines[-1:]]
    return slots
