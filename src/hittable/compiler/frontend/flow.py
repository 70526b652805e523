"""Control flow. A uniform condition becomes a branch; one that varies between SIMD lanes is predicated with a mask.

Under predication every block runs once, in order, and selects take the place of phis where paths join.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from hittable.compiler.codegen.emitter import Block, Unsupported, emitter
from hittable.compiler.codegen.structures import UNBOUND, map_leaves, same, zip_leaves
from hittable.compiler.codegen.values import Value, any_lane, common, convert, joint_bounds, negate, select
from hittable.compiler.frontend.bytecode import BasicBlock

SKIP_THRESHOLD = 60
"""The number of instructions above which a block is branched around when no lane is active."""


class State(NamedTuple):
    variables: dict[str, Any]
    stack: list[Any]


class Terminator(NamedTuple):
    """The end of a basic block: it goes to the first of `targets` if `condition` holds, else to the second."""

    condition: Any
    targets: list[tuple[BasicBlock, State]]


@dataclass(frozen=True, eq=False)
class Mask:
    """An execution mask: the lanes of `parent` for which `condition` holds.

    Each split halves `share`, so masks whose shares add up to their ancestor's are known to cover it.
    """

    parent: Mask | None = None
    condition: Any = True
    share: Fraction = Fraction(1)

    def ancestry(self) -> list[Mask]:
        return [self, *(self.parent.ancestry() if self.parent else ())]

    def within(self, ancestor: Mask | None) -> Any:
        if self is ancestor:
            return True
        return self.condition & (self.parent.within(ancestor) if self.parent else True)


class Edge(NamedTuple):
    """A control-flow edge. It leaves the unterminated LLVM `block` when branching, or is `mask` when predicated."""

    state: State
    block: Block
    mask: Mask


class Divergence(Exception):
    """Raised when a function that has already branched meets a varying condition. It is emitted again, predicated."""


class ControlFlow:
    """The control flow of one inlined call."""

    def __init__(self, masked: bool) -> None:
        self.masked = masked
        self.has_branched = False
        self.outer = emitter().branch_mask
        self.root = Mask()

    def active(self, mask: Mask) -> Any:
        return self.outer & mask.within(None)

    def join(self, edges: list[Edge], live: set[str]) -> Edge:
        """Merge a block's incoming edges, with phis or selects for the `live` variables, and go on emitting there."""
        if len(edges) == 1:
            (variables, stack), block, mask = edges[0]
            if not self.masked:
                emitter().block, mask = block, self.root
            return Edge(State({name: x for name, x in variables.items() if name in live}, stack), emitter().block, mask)
        names = sorted(live.intersection(name for edge in edges for name in edge.state.variables))
        states = [
            State({name: edge.state.variables.get(name, UNBOUND) for name in names}, edge.state.stack) for edge in edges
        ]
        if self.masked:
            return self._join_masks(states, [edge.mask for edge in edges])
        block = emitter().new_block()
        state = _merge(functools.partial(phi, block, [edge.block for edge in edges]), states)
        for edge in edges:
            edge.block.lines.append(f"br label %{block.label}")
        emitter().block = block
        return Edge(state, block, self.root)

    def _join_masks(self, states: list[State], masks: list[Mask]) -> Edge:
        ancestries = [mask.ancestry() for mask in masks]
        ancestor = next(mask for mask in ancestries[0] if all(mask in ancestry for ancestry in ancestries))
        conditions = [mask.within(ancestor) for mask in masks]

        def choose(first: Any, *others: Any) -> Any:
            chosen = first
            for condition, other in zip(conditions[1:], others, strict=True):
                chosen = chosen if same(other, first) else select(condition, other, chosen)
            return chosen

        share = sum((mask.share for mask in masks), Fraction(0))
        mask = (
            ancestor if share == ancestor.share else Mask(ancestor, functools.reduce(operator.or_, conditions), share)
        )
        return Edge(_merge(choose, states), emitter().block, mask)

    def run(self, edge: Edge, work: Callable[[State], Terminator]) -> list[tuple[BasicBlock, Edge]]:
        """Emit one block by calling `work`, and return its outgoing edges."""
        out = emitter()
        if edge.mask is self.root:
            out.branch_mask = self.outer
            return self._split(work(edge.state), edge.mask)
        out.branch_mask = active = self.active(edge.mask)
        before, out.block = out.block, out.new_block()
        first, cost, serial = out.block, out.cost, out.serial
        terminator = work(edge.state)
        if out.cost - cost > SKIP_THRESHOLD and isinstance(active, Value):
            terminator = _make_skippable(terminator, active, before, first, serial)
        else:
            before.lines.append(f"br label %{first.label}")
        return self._split(terminator, edge.mask)

    def _split(self, terminator: Terminator, mask: Mask) -> list[tuple[BasicBlock, Edge]]:
        out, (condition, targets) = emitter(), terminator
        if not isinstance(condition, Value):
            target, state = targets[0 if condition else 1]
            return [(target, Edge(state, out.block, mask))]
        if condition.lanes > 1 and not self.masked:
            if self.has_branched:
                raise Divergence
            self.masked = True
        if self.masked:
            blocks = [out.block, out.block]
            masks = [Mask(mask, side, mask.share / 2) for side in (condition, negate(condition))]
        else:
            self.has_branched = True
            blocks, masks = [out.new_block(), out.new_block()], [mask, mask]
            out.do(f"br {condition}, label %{blocks[0].label}, label %{blocks[1].label}")
        return [(target, Edge(state, *place)) for (target, state), *place in zip(targets, blocks, masks, strict=True)]  # type: ignore[arg-type]


def _merge(combine: Callable[..., Any], states: list[State]) -> State:
    def merged(*trees: Any) -> Any:
        return trees[0] if all(tree is trees[0] for tree in trees) else zip_leaves(combine, *trees)

    variables = {}
    for name in states[0].variables:
        try:
            variables[name] = merged(*(state.variables[name] for state in states))
        except Unsupported as failure:
            raise Unsupported(str(failure).replace("a value", repr(name), 1)) from None
    return State(variables, [merged(*items) for items in zip(*(state.stack for state in states), strict=True)])


def phi(block: Block, sources: list[Block], *incoming: Any) -> Any:
    """Emit a phi in `block`, with a value for each of its unterminated predecessors `sources`, unless all agree."""
    if all(same(value, incoming[0]) for value in incoming):
        return incoming[0]
    result = Value(emitter().fresh(), *common(*incoming))
    result.bounds = None if result.dtype.is_float else joint_bounds(*incoming)
    define_phi(block, result, sources, *incoming)
    return result


def define_phi(block: Block, result: Value, sources: list[Block], *incoming: Any) -> None:
    pairs = []
    for source, value in zip(sources, incoming, strict=True):
        with emitter().at(source):
            pairs.append(f"[{convert(value, result.dtype, result.lanes).name}, %{source.label}]")
    block.phis.append(f"{result.name} = phi {result.dtype.spelled(result.lanes)} {', '.join(pairs)}")


def defined_after(leaf: Any, serial: int) -> bool:
    return isinstance(leaf, Value) and leaf.name.startswith("%v") and int(leaf.name[2:]) > serial


def _make_skippable(terminator: Terminator, active: Value, before: Block, first: Block, serial: int) -> Terminator:
    out = emitter()
    last, after = out.block, out.new_block()
    carried: dict[int, Any] = {}

    def carry(leaf: Any) -> Any:
        if defined_after(leaf, serial) and id(leaf) not in carried:
            carried[id(leaf)] = phi(after, [last, before], leaf, False)
        return carried.get(id(leaf), leaf)

    terminator = Terminator(*map_leaves(carry, terminator))
    with out.at(before):
        out.do(f"br {any_lane(out.running(active))}, label %{first.label}, label %{after.label}")
    out.do(f"br label %{after.label}")
    out.block = after
    return terminator
