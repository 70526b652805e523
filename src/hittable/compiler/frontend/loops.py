"""Emitting a function's control-flow graph, loops included. A predicated loop runs until its last lane has exited."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from hittable.compiler.codegen.checks import must_stop, rarely, watched_loop
from hittable.compiler.codegen.dtypes import ADDRESS
from hittable.compiler.codegen.emitter import MUST_SKIP, Block, Unsupported, emitter
from hittable.compiler.codegen.integers import check_counter
from hittable.compiler.codegen.structures import (
    MUTABLE,
    UNBOUND,
    Phi,
    Ragged,
    leaves,
    map_leaves,
    nodes,
    same,
    zip_leaves,
)
from hittable.compiler.codegen.values import Value, any_lane, common, negate, select
from hittable.compiler.frontend.bytecode import BasicBlock, Loop
from hittable.compiler.frontend.flow import (
    ControlFlow,
    Divergence,
    Edge,
    Mask,
    State,
    Terminator,
    define_phi,
    defined_after,
)
from hittable.compiler.frontend.iteration import Counter, unrolled

Pending = dict[BasicBlock, list[Edge]]
_MAX_GROWTH = 12
"""How many iterations of a run-time loop may add to the size of its variables before that is taken to be endless."""


@dataclass
class RegionEmitter:
    flow: ControlFlow
    execute: Callable[[BasicBlock, State], Terminator]

    def emit(self, region: list[BasicBlock | Loop], pending: Pending) -> Pending:
        """Emit the reachable parts of `region`, and return the edges that leave it."""
        for item in region:
            node = item.header if isinstance(item, Loop) else item
            if node not in pending:
                continue
            edge = self.flow.join(pending.pop(node), node.live)
            if not isinstance(item, Loop):
                leaving = self.flow.run(edge, lambda state, node=node: self.execute(node, state))  # type: ignore[misc]
            elif _is_for_loop(item) and _must_unroll(item, edge.state.stack):
                leaving = self._unroll(item, edge)
            else:
                with watched_loop(item.line) if emitter().is_checked else nullcontext(), emitter().in_loop():
                    leaving = self._emit_loop(item, edge)
            for target, way in leaving:
                pending.setdefault(target, []).append(way)
        return pending

    def _unroll(self, loop: Loop, entry: Edge) -> list[tuple[BasicBlock, Edge]]:
        variables, (*stack, items) = entry.state
        exits, again = [], [entry._replace(state=State(variables, [*stack, unrolled(items)]))]
        while again:
            pending = self.emit(loop.body, {loop.header: again})
            again = pending.pop(loop.header, [])
            exits += [(target, edge) for target, edges in pending.items() for edge in edges]
        for _, edge in exits:  # the iterator differs between iterations, and is about to be dropped
            edge.state.stack[len(stack) :] = [None] * len(edge.state.stack[len(stack) :])
        return exits

    def _emit_loop(self, loop: Loop, entry: Edge) -> list[tuple[BasicBlock, Edge]]:
        """Emit a run-time loop. The body is emitted again with wider types until those of its phis stop changing."""
        out, flow = emitter(), self.flow
        flow.has_branched = True
        start = _carried(entry.state, loop, True)
        types = _initial_types(start, loop)
        restore, growth, suspensions = out.checkpoint(), 0, out.suspensions
        while True:
            before, header, serial = out.block, out.new_block(), out.serial
            current = map_leaves(lambda x: Value(out.fresh(), x.dtype, x.lanes) if isinstance(x, Phi) else x, types)
            out.block = header
            inside = Mask(entry.mask, current[1], entry.mask.share) if flow.masked else entry.mask
            if out.is_checked:
                out.branch_mask = flow.active(inside)
                for leaf in leaves([x for name, x in current[0].variables.items() if name in loop.assigned]):
                    check_counter(leaf, loop.line)
            pending = self.emit(loop.body, {loop.header: [Edge(current[0], header, inside)]})
            end, continues = current, False
            if back := pending.pop(loop.header, None):
                joined = flow.join(back, loop.header.live)
                continues = current[1] & joined.mask.within(inside)
                end = _carried(joined.state, loop, joined.mask.within(entry.mask) if flow.masked else True)
            wider = zip_leaves(_widen, types, end)
            if out.suspensions is not suspensions and out.width > 1:  # lanes in different turns may be resumed together
                if not flow.masked:
                    raise Divergence
                wider = map_leaves(lambda x: Phi(x.dtype, out.width) if isinstance(x, Phi) else x, wider)
            old, new = _signature(types), _signature(wider)
            if new == old:
                break
            if (growth := growth + (len(new) > len(old))) > _MAX_GROWTH:
                raise Unsupported(
                    "a list can grow only in a for loop whose length is a constant; "
                    "make it in __init__, or use each item at once"
                )
            types = wider
            restore()
        out.cost += MUST_SKIP
        stops = self._watch(pending, header, serial) if out.is_checked and back else False
        if flow.masked:
            exits = self._gather_exits(pending, entry.mask, before, header, serial)
        else:
            exits = [(target, edge) for target, edges in pending.items() for edge in edges]
        sources = [before, out.block] if back or flow.masked else [before]

        def close(kind: Any, value: Any, *incoming: Any) -> None:
            if isinstance(kind, Phi):
                define_phi(header, value, sources, *incoming[: len(sources)])

        zip_leaves(close, types, current, start, end)
        before.lines.append(f"br label %{header.label}")
        if flow.masked:
            repeat, after = any_lane(out.running(flow.active(entry.mask) & continues)) & negate(stops), out.new_block()
            out.do(
                f"br {repeat if isinstance(repeat, Value) else f'i1 {int(repeat)}'}, "
                f"label %{header.label}, label %{after.label}"
            )
            out.block = after
        elif stops is not False:  # it leaves by any of its exits, with zeros for what it had yet to work out
            (target, edge), abandoned = exits[0], out.new_block()
            rarely(stops, abandoned, header)
            state = map_leaves(lambda leaf: False if defined_after(leaf, serial) else leaf, edge.state)
            exits.append((target, Edge(state, abandoned, edge.mask)))
        elif back:
            out.do(f"br label %{header.label}")
        return exits

    def _watch(self, exits: Pending, header: Block, serial: int) -> Any:
        """End a turn of a user's loop, and return whether the loop must be abandoned."""
        if not exits:
            raise Unsupported("this loop never ends")
        out = emitter()
        stops = must_stop(sum(len(block.lines) for block in out.blocks[out.blocks.index(header) :]) + 1)
        kept = [
            (edge.state.stack, [x for name, x in edge.state.variables.items() if name in target.live])
            for target, edges in exits.items()
            for edge in edges
        ]
        out.has_null_rows |= any(defined_after(leaf, serial) and leaf.dtype is ADDRESS for leaf in leaves(kept))
        return stops

    def _gather_exits(
        self, pending: Pending, outside: Mask, before: Block, header: Block, serial: int
    ) -> list[tuple[BasicBlock, Edge]]:
        """Return the exits of a predicated loop, keeping for each lane the values with which it left."""
        out, exits = emitter(), []

        def keep(leaving: Any, leaf: Any) -> Any:
            dtype, lanes = common(leaf)
            earlier = Value(out.fresh(), dtype, max(lanes, common(leaving)[1]))
            kept = select(leaving, leaf, earlier)
            out.exit_values.add(earlier.name)
            define_phi(header, earlier, [before, out.block], False, kept)
            return kept

        def keep_if_new(leaving: Any, leaf: Any) -> Any:
            return keep(leaving, leaf) if defined_after(leaf, serial) else leaf

        for target, edges in pending.items():
            edge = self.flow.join(edges, target.live)
            leaving = edge.mask.within(outside)
            state = map_leaves(functools.partial(keep_if_new, leaving), edge.state)
            mask = outside if len(pending) == 1 else Mask(outside, keep(leaving, True), outside.share / len(pending))
            exits.append((target, Edge(state, out.block, mask)))
        return exits


def _is_for_loop(loop: Loop) -> bool:
    return loop.header.instructions[-1].opname == "FOR_ITER"


def _must_unroll(loop: Loop, stack: list[Any]) -> bool:
    """Whether a for loop must be unrolled. A comprehension or generator is known by its result on the stack."""
    *below, source = stack
    if not isinstance(source, Counter):
        return True
    if loop.collects and any(isinstance(x, list | Ragged) for x in below):  # a loop around one has no result
        return True
    return loop.appends and not any(isinstance(x, Value) for x in (source.position, source.stop, source.step))


def _carried(state: State, loop: Loop, lanes: Any) -> tuple[State, Any]:
    """Return the loop-carried values: the state, and the lanes that are still in the loop."""
    return State({name: state.variables.get(name, UNBOUND) for name in sorted(loop.header.live)}, state.stack), lanes


def _initial_types(start: tuple[State, Any], loop: Loop) -> tuple[State, Any]:
    def changing(leaf: Any) -> Phi:
        return Phi(*common(leaf))

    (variables, stack), lanes = start
    variables = {name: map_leaves(changing, x) if name in loop.assigned else x for name, x in variables.items()}
    if _is_for_loop(loop):
        counter = stack[-1]
        stack = [*stack[:-1], Counter(changing(counter.position), counter.stop, counter.step, counter.items)]
    return State(variables, stack), lanes


def _widen(known: Any, new: Any) -> Any:
    return known if same(known, new) else Phi(*common(known, new))


def _signature(types: Any) -> list[Any]:
    """Return what a loop body's IR depends on: the shape of its state, and the types of its phis."""

    def mark(node: Any) -> Any:
        if isinstance(node, MUTABLE):
            return type(node), node.sites
        return node if isinstance(node, Phi) else list if isinstance(node, list) else type(node)

    return [mark(node) for node in nodes(types)]
