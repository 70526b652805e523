"""The bytecode instructions that only move values about or jump, for Python 3.11 to 3.14."""

from __future__ import annotations

import sys
from dis import Instruction
from types import CodeType
from typing import Any

from hittable.compiler.bytecode import RETURN, Node
from hittable.compiler.emitter import Unsupported
from hittable.compiler.flow import Outcome, State
from hittable.compiler.iteration import items_of, iterator
from hittable.compiler.library import truth
from hittable.compiler.structures import UNBOUND
from hittable.compiler.values import negate

NULL: Any = type("Null", (), {})()
_GENERATOR = 0x20

_IGNORED = {"NOP", "RESUME", "PRECALL", "EXTENDED_ARG", "MAKE_CELL", "COPY_FREE_VARS", "NOT_TAKEN", "TO_BOOL"}
_SPELLINGS = [("_FORWARD", ""), ("_BACKWARD", ""), ("_BORROW", ""), ("_CHECK", ""), ("_NO_INTERRUPT", "")]
_REASONS = {
    "RAISE_VARARGS": "compiled code cannot raise or assert",
    "STORE_GLOBAL": "compiled code cannot change a global",
    "IMPORT_NAME": "compiled code cannot import; move the import to the top of the file",
    "FORMAT_VALUE": "compiled code cannot build strings",
    "FORMAT_SIMPLE": "compiled code cannot build strings",
}


class StackMachine:
    """Runs blocks of `code` on symbolic values. A method `op_name` serves the instruction `NAME`."""

    def __init__(self, code: CodeType) -> None:
        self.code = code
        self.line = code.co_firstlineno
        self.variables: dict[str, Any] = {}
        self.stack: list[Any] = []
        self.node = RETURN

    def first_state(self, arguments: dict[str, Any]) -> State:
        """A generator is run to its end at once, and what it yields gathers at the bottom of the stack."""
        return State(arguments, [[]] if self.code.co_flags & _GENERATOR else [])

    def execute(self, node: Node, state: State) -> Outcome:
        self.node, self.variables, self.stack = node, dict(state.variables), list(state.stack)
        for step in node.steps:
            self.line = (step.positions and step.positions.lineno) or self.line
            name = step.opname
            if name in _IGNORED:
                continue
            for old, new in _SPELLINGS:
                name = name.replace(old, new)
            handler = getattr(self, f"op_{name.lower()}", None)
            if handler is None:
                raise Unsupported(_REASONS.get(name, f"this kind of statement cannot be compiled ({name})"))
            if isinstance(outcome := handler(step), Outcome):
                return outcome
        return Outcome(True, [self._way(node.following, self.stack)])

    def _way(self, target: Node | None, stack: list[Any]) -> tuple[Node, State]:
        assert target
        return target, State(self.variables, stack)

    def _jump_if(self, condition: Any, taken: list[Any] | None = None) -> Outcome:
        jump = self._way(self.node.jump, self.stack if taken is None else taken)
        return Outcome(condition, [jump, self._way(self.node.following, self.stack)])

    def push(self, *values: Any) -> None:
        self.stack += values

    def pop(self) -> Any:
        return self.stack.pop()

    def take(self, count: int | None) -> list[Any]:
        start = len(self.stack) - (count or 0)
        taken, self.stack = self.stack[start:], self.stack[:start]
        return taken

    def variable(self, name: str) -> Any:
        value = self.variables.get(name, UNBOUND)
        if value is UNBOUND:
            raise Unsupported(f"'{name}' is used before it is given a value")
        return value

    def op_load_fast(self, step: Instruction) -> None:
        for name in step.argval if isinstance(step.argval, tuple) else (step.argval,):
            self.push(NULL if name in self.code.co_cellvars + self.code.co_freevars else self.variable(name))

    op_load_fast_load_fast = op_load_closure = op_load_fast

    def op_load_fast_and_clear(self, step: Instruction) -> None:
        self.push(self.variables.pop(step.argval, UNBOUND))

    def op_store_fast(self, step: Instruction) -> None:
        for name in step.argval if isinstance(step.argval, tuple) else (step.argval,):
            self.variables[name] = self.pop()

    op_store_fast_store_fast = op_store_fast

    def op_store_fast_load_fast(self, step: Instruction) -> None:
        self.variables[step.argval[0]] = self.pop()
        self.push(NULL if step.argval[1] in self.code.co_cellvars else self.variable(step.argval[1]))

    def op_store_deref(self, step: Instruction) -> None:
        if step.argval not in self.code.co_cellvars:
            raise Unsupported("compiled code cannot change a nonlocal variable")
        self.op_store_fast(step)

    def op_delete_fast(self, step: Instruction) -> None:
        self.variables.pop(step.argval, None)

    def op_load_const(self, step: Instruction) -> None:
        self.push(step.argval)

    op_load_small_int = op_load_const

    def op_load_common_constant(self, step: Instruction) -> None:
        self.push((AssertionError, NotImplementedError, tuple, all, any)[step.arg or 0])

    def op_load_assertion_error(self, _: Instruction) -> None:
        raise Unsupported(_REASONS["RAISE_VARARGS"])

    def op_push_null(self, _: Instruction) -> None:
        self.push(NULL)

    def op_pop_top(self, _: Instruction) -> None:
        self.pop()

    op_pop_iter = op_pop_top

    def op_copy(self, step: Instruction) -> None:
        self.push(self.stack[-step.argval])

    def op_swap(self, step: Instruction) -> None:
        self.stack[-1], self.stack[-step.argval] = self.stack[-step.argval], self.stack[-1]

    def op_build_tuple(self, step: Instruction) -> None:
        self.push(tuple(self.take(step.arg)))

    def op_build_list(self, step: Instruction) -> None:
        self.push(self.take(step.arg))

    def op_build_slice(self, step: Instruction) -> None:
        self.push(slice(*self.take(step.arg)))

    def op_build_map(self, step: Instruction) -> None:
        items = self.take(2 * step.argval)
        self.push(dict(zip(items[::2], items[1::2], strict=True)))

    def op_build_const_key_map(self, step: Instruction) -> None:
        *values, keys = self.take(step.argval + 1)
        self.push(dict(zip(keys, values, strict=True)))

    def op_dict_merge(self, step: Instruction) -> None:
        more = self.pop()
        self.stack[-step.argval] = self.stack[-step.argval] | more

    def op_list_append(self, step: Instruction) -> None:
        item = self.pop()
        self.stack[-step.argval] = [*self.stack[-step.argval], item]

    def op_list_extend(self, step: Instruction) -> None:
        items = items_of(self.pop())
        self.stack[-step.argval] = [*self.stack[-step.argval], *items]

    def op_list_to_tuple(self, _: Instruction) -> None:
        self.push(tuple(self.pop()))

    def op_unpack_sequence(self, step: Instruction) -> None:
        source = self.pop()
        is_table = hasattr(source, "rule") and source.ndim == 1
        items = [source[k] for k in range(step.argval)] if is_table else items_of(source)
        if len(items) != step.arg:
            raise Unsupported(f"{len(items)} values cannot be unpacked into {step.arg} names")
        self.push(*reversed(items))

    def op_unpack_ex(self, step: Instruction) -> None:
        items = items_of(self.pop())
        start, end = step.argval & 255, len(items) - (step.argval >> 8)
        self.push(*reversed([*items[:start], list(items[start:end]), *items[end:]]))

    def op_unary_not(self, _: Instruction) -> None:
        self.push(negate(truth(self.pop())))

    def op_jump(self, _: Instruction) -> Outcome:
        return Outcome(True, [self._way(self.node.jump, self.stack)])

    def op_pop_jump_if_true(self, _: Instruction) -> Outcome:
        return self._jump_if(truth(self.pop()))

    def op_pop_jump_if_false(self, _: Instruction) -> Outcome:
        return self._jump_if(negate(truth(self.pop())))

    def op_pop_jump_if_none(self, _: Instruction) -> Outcome:
        return self._jump_if(self.pop() is None)

    def op_pop_jump_if_not_none(self, _: Instruction) -> Outcome:
        return self._jump_if(self.pop() is not None)

    def op_jump_if_true_or_pop(self, _: Instruction) -> Outcome:
        value = self.pop()
        return self._jump_if(truth(value), [*self.stack, value])

    def op_jump_if_false_or_pop(self, _: Instruction) -> Outcome:
        value = self.pop()
        return self._jump_if(negate(truth(value)), [*self.stack, value])

    def op_get_iter(self, _: Instruction) -> None:
        self.push(iterator(self.pop()))

    def op_for_iter(self, _: Instruction) -> Outcome:
        more, item, rest = self.pop().advance()
        finished = self.stack + ([None, None] if sys.version_info >= (3, 12) else [])
        self.push(rest, item)
        return self._jump_if(negate(more), finished)

    def op_end_for(self, _: Instruction) -> None:
        self.take(1 if sys.version_info >= (3, 13) else 2)

    def op_return_generator(self, _: Instruction) -> None:
        self.push(None)

    def op_yield_value(self, _: Instruction) -> None:
        self.stack[0] = [*self.stack[0], self.pop()]
        self.push(None)

    def op_return_value(self, _: Instruction) -> Outcome:
        return Outcome(True, [(RETURN, State({}, [self.stack[0 if self.code.co_flags & _GENERATOR else -1]]))])

    def op_return_const(self, step: Instruction) -> Outcome:
        self.push(step.argval)
        return self.op_return_value(step)
