"""The control-flow graph of a function's bytecode: its basic blocks, natural loops and live variables."""

from __future__ import annotations

import dis
import functools
import itertools
from dataclasses import dataclass, field
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CodeType

from hittable.compiler.codegen.emitter import Unsupported
from hittable.compiler.codegen.places import PACKAGE
from hittable.fields.cached_property import cached_property

_UNCONDITIONAL = {"JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"}
_NO_FALLTHROUGH = {"RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", *_UNCONDITIONAL}
_JUMPS = frozenset(dis.hasjrel)
_BOOKKEEPING = {"NOT_TAKEN", "NOP", "POP_TOP", "EXTENDED_ARG", *_UNCONDITIONAL}
_LOAD_ASSERTION_ERROR = "LOAD_COMMON_CONSTANT", 0
_ATTRIBUTE_READS = ("LOAD_ATTR", "LOAD_METHOD")


@dataclass(eq=False)
class BasicBlock:
    """A basic block of bytecode. `jump` and `fallthrough` are its possible successors."""

    instructions: list[dis.Instruction] = field(default_factory=list)
    jump: BasicBlock | None = None
    fallthrough: BasicBlock | None = None
    live: set[str] = field(default_factory=set)

    @cached_property
    def fails_assertion(self) -> bool:
        node, seen = self, set()
        while node not in seen:
            seen.add(node)
            for inst in node.instructions:
                if inst.opname not in _BOOKKEEPING:
                    return inst.opname == "LOAD_ASSERTION_ERROR" or (inst.opname, inst.arg) == _LOAD_ASSERTION_ERROR
            (node,) = node.successors
        return False

    @property
    def successors(self) -> list[BasicBlock]:
        return [node for node in (self.jump, self.fallthrough) if node]


@dataclass(eq=False)
class Loop:
    header: BasicBlock
    body: list[BasicBlock | Loop]
    assigned: set[str]
    collects: bool
    """Whether the loop is or contains a comprehension, or yields."""
    appends: bool
    """Whether the loop calls a list's `append` or `extend`."""
    line: int


RETURN = BasicBlock()
"""The exit block, which is the successor of every return."""


@functools.lru_cache(maxsize=4096)
def _cached_graph(code: CodeType, _filename: str, _lines: bytes) -> list[BasicBlock | Loop]:
    nodes = _reverse_postorder(_blocks(code))
    _find_live_variables(nodes, {*code.co_cellvars, *code.co_varnames[: may_change_self(code)]})
    unset = _maybe_unset(code, nodes)
    for node in nodes:
        node.live |= {assignment_flag(name) for name in node.live & unset}
    return _nest_loops(nodes, None)


def control_flow_graph(code: CodeType) -> list[BasicBlock | Loop]:
    """Return the basic blocks and outermost loops of `code`, in reverse postorder."""
    return _cached_graph(code, code.co_filename, code.co_linetable)  # equal code objects may stand in different places


@functools.lru_cache(maxsize=4096)
def may_change_self(code: CodeType) -> bool:
    """Whether a function may be a method that changes its object. Its first variable then stays live to the end."""
    if not code.co_argcount or code.co_filename.startswith(PACKAGE):
        return False
    stores = any(inst.opname in ("STORE_ATTR", "STORE_SUBSCR") for inst in dis.get_instructions(code))
    return code.co_name in ("__init__", "__post_init__") or (
        stores and "." in code.co_qualname.rpartition(">")[2].lstrip(".")
    )


def assignment_flag(name: str) -> str:
    """Name the hidden variable that says whether another has a value. It is live only where that is in doubt."""
    return f"{name} is set"


def _maybe_unset(code: CodeType, nodes: list[BasicBlock]) -> set[str]:
    count = code.co_argcount + code.co_kwonlyargcount + (code.co_flags & (CO_VARARGS | CO_VARKEYWORDS)).bit_count()
    deleted = {inst.argval for node in nodes for inst in node.instructions if inst.opname == "DELETE_FAST"}
    return nodes[0].live.difference(code.co_varnames[:count]) | deleted


def _blocks(code: CodeType) -> BasicBlock:
    instructions = list(dis.get_instructions(code))
    for inst, handler in itertools.pairwise(instructions):
        if inst.opname == "PUSH_EXC_INFO" and handler.opname != "WITH_EXCEPT_START":
            raise Unsupported(
                "try cannot be compiled; test the condition with if", handler.positions and handler.positions.lineno
            )
    starts = {0} | {inst.argval for inst in instructions if inst.opcode in _JUMPS}
    pairs = itertools.pairwise(instructions)
    starts |= {b.offset for a, b in pairs if a.opcode in _JUMPS or a.opname in _NO_FALLTHROUGH}
    nodes = {offset: BasicBlock() for offset in starts}
    node = nodes[0]
    for inst in instructions:
        if inst.offset and inst.offset in nodes:
            if node.instructions[-1].opname not in _NO_FALLTHROUGH:
                node.fallthrough = nodes[inst.offset]
            node = nodes[inst.offset]
        if inst.opname.startswith("POP_JUMP"):  # it tests the truth itself, and must see what it is testing
            node.instructions = _without_conversion(node.instructions)
        node.instructions.append(inst)
        if inst.opcode in _JUMPS:
            node.jump = nodes[inst.argval]
    return nodes[0]


def _without_conversion(instructions: list[dis.Instruction]) -> list[dis.Instruction]:
    end = len(instructions)
    while end and instructions[end - 1].opname in ("TO_BOOL", "EXTENDED_ARG"):
        end -= 1
    return instructions[:end]


def _reverse_postorder(entry: BasicBlock) -> list[BasicBlock]:
    """Order the reachable blocks so that each follows its predecessors, back edges aside."""
    finished: list[BasicBlock] = []
    seen, path = {entry}, [entry]
    while path:
        successor = next((node for node in path[-1].successors if node not in seen), None)
        if successor:
            seen.add(successor)
            path.append(successor)
        else:
            finished.append(path.pop())
    return finished[::-1]


def _accesses(node: BasicBlock) -> list[tuple[str, bool]]:
    """List the block's accesses to local variables in order, each as a name and whether it is a write."""
    found = []
    for inst in node.instructions:
        if "_FAST" in inst.opname:
            names = inst.argval if isinstance(inst.argval, tuple) else (inst.argval,)
            writes = inst.opname.startswith(("STORE", "DELETE")), "STORE_FAST_STORE" in inst.opname
            found += list(zip(names, writes, strict=False))
        elif inst.opname == "STORE_DEREF":
            found.append((inst.argval, True))
    return found


def _find_live_variables(nodes: list[BasicBlock], captured: set[str]) -> None:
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


def _nest_loops(nodes: list[BasicBlock], own_header: BasicBlock | None) -> list[BasicBlock | Loop]:
    region: list[BasicBlock | Loop] = []
    taken: set[BasicBlock] = set()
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
        instructions = [inst for member in body for inst in member.instructions]
        collects = any(inst.opname in ("LIST_APPEND", "YIELD_VALUE") for inst in instructions)
        appends = any(inst.opname in _ATTRIBUTE_READS and inst.argval in ("append", "extend") for inst in instructions)
        line = min(
            (inst.positions.lineno for inst in instructions if inst.positions and inst.positions.lineno), default=0
        )
        region.append(Loop(node, _nest_loops(body, node), assigned, collects, appends, line))
    return region
