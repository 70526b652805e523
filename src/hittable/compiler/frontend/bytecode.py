"""A function's bytecode as a graph: basic blocks in order, its loops, and the variables live in each block."""

from __future__ import annotations

import dis
import functools
import itertools
from dataclasses import dataclass, field
from types import CodeType

from hittable.compiler.codegen.emitter import Unsupported

_UNCONDITIONAL = {"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"}
_LAST = {"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", *_UNCONDITIONAL}
_JUMPS = frozenset(dis.hasjrel)
_TIDYING = {"NOT_TAKEN", "NOP", "POP_TOP", "EXTENDED_ARG", *_UNCONDITIONAL}
_LOAD_ASSERTION_ERROR = "LOAD_COMMON_CONSTANT", 0
_ATTRIBUTE_READS = ("LOAD_ATTR", "LOAD_METHOD")


@dataclass(eq=False)
class Node:
    """A basic block. `jump` and `following` are where its last instruction may lead."""

    steps: list[dis.Instruction] = field(default_factory=list)
    jump: Node | None = None
    following: Node | None = None
    live: set[str] = field(default_factory=set)

    @functools.cached_property
    def fails_assertion(self) -> bool:
        node, seen = self, set()
        while node not in seen:
            seen.add(node)
            for step in node.steps:
                if step.opname not in _TIDYING:
                    return step.opname == "LOAD_ASSERTION_ERROR" or (step.opname, step.arg) == _LOAD_ASSERTION_ERROR
            (node,) = node.successors
        return False

    @property
    def successors(self) -> list[Node]:
        return [node for node in (self.jump, self.following) if node]


@dataclass(eq=False)
class Loop:
    header: Node
    body: list[Node | Loop]
    assigned: set[str]
    collects: bool
    """Whether it is or contains a comprehension, or yields."""
    appends: bool
    """Whether it calls a list's `append` or `extend`."""


RETURN = Node()
"""Where every return leads."""


@functools.lru_cache(maxsize=4096)
def _graph(code: CodeType, _filename: str, _lines: bytes) -> list[Node | Loop]:
    nodes = _in_order(_blocks(code))
    _find_live_variables(nodes, set(code.co_cellvars))
    return _nest(nodes, None)


def graph(code: CodeType) -> list[Node | Loop]:
    """The blocks and outermost loops of `code`, each after all that can lead to it."""
    return _graph(code, code.co_filename, code.co_linetable)  # equal code objects may stand in different places


def _blocks(code: CodeType) -> Node:
    steps = list(dis.get_instructions(code))
    if any(step.opname == "PUSH_EXC_INFO" for step in steps):
        raise Unsupported("try and with cannot be compiled; test the condition with if")
    starts = {0} | {step.argval for step in steps if step.opcode in _JUMPS}
    starts |= {b.offset for a, b in itertools.pairwise(steps) if a.opcode in _JUMPS or a.opname in _LAST}
    nodes = {offset: Node() for offset in starts}
    node = nodes[0]
    for step in steps:
        if step.offset and step.offset in nodes:
            if node.steps[-1].opname not in _LAST:
                node.following = nodes[step.offset]
            node = nodes[step.offset]
        if step.opname.startswith("POP_JUMP"):  # it tests the truth itself, and must see what it is testing
            node.steps = _without_conversion(node.steps)
        node.steps.append(step)
        if step.opcode in _JUMPS:
            node.jump = nodes[step.argval]
    return nodes[0]


def _without_conversion(steps: list[dis.Instruction]) -> list[dis.Instruction]:
    end = len(steps)
    while end and steps[end - 1].opname in ("TO_BOOL", "EXTENDED_ARG"):
        end -= 1
    return steps[:end]


def _in_order(entry: Node) -> list[Node]:
    """Reverse postorder."""
    finished: list[Node] = []
    seen, path = {entry}, [entry]
    while path:
        successor = next((node for node in path[-1].successors if node not in seen), None)
        if successor:
            seen.add(successor)
            path.append(successor)
        else:
            finished.append(path.pop())
    return finished[::-1]


def _accesses(node: Node) -> list[tuple[str, bool]]:
    """Each local variable that the block touches, in order, and whether it is written."""
    found = []
    for step in node.steps:
        if "_FAST" in step.opname:
            names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            writes = step.opname.startswith(("STORE", "DELETE")), "STORE_FAST_STORE" in step.opname
            found += list(zip(names, writes, strict=False))
        elif step.opname == "STORE_DEREF":
            found.append((step.argval, True))
    return found


def _find_live_variables(nodes: list[Node], captured: set[str]) -> None:
    accesses = {node: _accesses(node)[::-1] for node in nodes}
    changed = True
    while changed:
        changed = False
        for node in reversed(nodes):
            live = set().union(*(successor.live for successor in node.successors))
            for name, written in accesses[node]:
                (live.discard if written else live.add)(name)
            live |= captured
            changed |= live != node.live
            node.live = live


def _nest(nodes: list[Node], own_header: Node | None) -> list[Node | Loop]:
    region: list[Node | Loop] = []
    taken: set[Node] = set()
    for position, node in enumerate(nodes):
        if node in taken:
            continue
        later = nodes[position:]
        members = {latch for latch in later if node in latch.successors and node is not own_header}
        if not members:
            region.append(node)
            continue
        while more := {n for n in later if n not in members and (members - {node}).intersection(n.successors)}:
            members |= more
        taken |= members
        body = [member for member in later if member in members]
        assigned = {name for member in body for name, written in _accesses(member) if written}
        steps = [step for member in body for step in member.steps]
        collects = any(step.opname in ("LIST_APPEND", "YIELD_VALUE") for step in steps)
        appends = any(step.opname in _ATTRIBUTE_READS and step.argval in ("append", "extend") for step in steps)
        region.append(Loop(node, _nest(body, node), assigned, collects, appends))
    return region
