"""The bytecode instructions that only move values about or jump, for Python 3.11 to 3.14."""

import functools
import sys
from collections.abc import Callable
from dis import Instruction
from inspect import CO_GENERATOR
from types import CodeType
from typing import Any

from hittable.compiler.codegen.checks import check
from hittable.compiler.codegen.emitter import Unsupported
from hittable.compiler.codegen.structures import UNBOUND, LocalList, Maybe, Ragged, RunningSum
from hittable.compiler.codegen.values import Value, negate
from hittable.compiler.frontend.bytecode import RETURN, BasicBlock, assignment_flag
from hittable.compiler.frontend.flow import State, Terminator
from hittable.compiler.frontend.iteration import items_of, iterator
from hittable.compiler.frontend.iterators import READ_TWICE, SPENT, holds_iterator, refuse_if_awaited
from hittable.compiler.frontend.library import CANNOT_RAISE
from hittable.compiler.frontend.lists import appended, extended, with_duplicates_marked
from hittable.compiler.frontend.operators import as_python, identical, present
from hittable.compiler.frontend.sequences import added, truth
from hittable.compiler.intrinsics.tables import TableView

NULL: Any = type("Null", (), {})()

_IGNORED = {"NOP", "RESUME", "PRECALL", "EXTENDED_ARG", "MAKE_CELL", "COPY_FREE_VARS", "NOT_TAKEN", "UNARY_POSITIVE"}
_SPELLINGS = [("_FORWARD", ""), ("_BACKWARD", ""), ("_BORROW", ""), ("_CHECK", ""), ("_NO_INTERRUPT", "")]
_REASONS = {
    "RAISE_VARARGS": CANNOT_RAISE,
    "BUILD_SET": "compiled code cannot build a set; use a tuple",
    "LOAD_BUILD_CLASS": "compiled code cannot define a class; move it to the top of the file",
    "CONVERT_VALUE": "compiled code cannot build strings",
    **dict.fromkeys(("MATCH_CLASS", "MATCH_SEQUENCE", "MATCH_MAPPING"), "a case must be a constant; use if"),
    "STORE_GLOBAL": "compiled code cannot change a global",
    "IMPORT_NAME": "compiled code cannot import; move the import to the top of the file",
    "FORMAT_VALUE": "compiled code cannot build strings",
    "FORMAT_SIMPLE": "compiled code cannot build strings",
}


Handler = Callable[[Any, Instruction], Terminator | None]


@functools.lru_cache(16384)
def _steps(machine: type, node: BasicBlock) -> list[tuple[Handler, Instruction, int, int | None]]:
    """List the handler, the instruction, the offset and the line of each step that a block takes."""
    instructions = [inst for inst in node.instructions if inst.opname not in _IGNORED]
    return [(_handler(machine, x.opname), x, x.offset, x.positions and x.positions.lineno) for x in instructions]


@functools.cache
def _handler(machine: type, name: str) -> Handler:
    for old, new in _SPELLINGS:
        name = name.replace(old, new)

    def refuse(*_: Any) -> None:
        raise Unsupported(_REASONS.get(name, f"this kind of statement cannot be compiled ({name})"))

    return getattr(machine, f"op_{name.lower()}", refuse)


class StackMachine:
    """Runs basic blocks of `code` on symbolic values. A method `op_name` implements the opcode `NAME`."""

    def __init__(self, code: CodeType, path: tuple[int, ...], is_checked: bool) -> None:
        self.code, self.is_checked = code, is_checked
        self.path = path
        """The bytecode offset of each call site that led here."""
        self.offset = 0
        self.line = code.co_firstlineno
        self.none_test: tuple[Any, Maybe, bool] | None = None
        """The latest `is None`: its result, what it tested, and the result that means that there is a value."""
        self.cells_and_free = frozenset(code.co_cellvars + code.co_freevars)
        self.variables: dict[str, Any] = {}
        self.stack: list[Any] = []
        self.node = RETURN
        self.is_summed = False
        """Whether it is a generator whose items are only added up."""

    def first_state(self, arguments: dict[str, Any]) -> State:
        """Return the entry state. A generator runs eagerly, gathering its yields at the bottom of the stack."""
        if self.is_checked:
            arguments = arguments | dict.fromkeys(map(assignment_flag, arguments), True)
        yields = RunningSum(0) if self.is_summed else self.new_list([])
        return State(arguments, [yields] if self.code.co_flags & CO_GENERATOR else [])

    def execute(self, node: BasicBlock, state: State) -> Terminator:
        self.node, self.variables, self.stack = node, dict(state.variables), list(state.stack)
        machine: Any = type(self)
        for handler, inst, self.offset, line in _steps(machine, node):
            self.line = line or self.line
            if terminator := handler(self, inst):
                return terminator
        return Terminator(True, [self._target(node.fallthrough, self.stack)])

    def _target(self, target: BasicBlock | None, stack: list[Any]) -> tuple[BasicBlock, State]:
        assert target
        return target, State(self.variables, stack)

    def _jump_if(self, condition: Any, taken: list[Any] | None = None) -> Terminator:
        jump = self._target(self.node.jump, self.stack if taken is None else taken)
        fallthrough = self._target(self.node.fallthrough, self.stack)
        if isinstance(condition, Value) and (jump[0].fails_assertion or fallthrough[0].fails_assertion):
            if self.is_checked:
                check(condition if jump[0].fails_assertion else negate(condition), "fails an assertion")
            condition = fallthrough[0].fails_assertion
        return Terminator(condition, [jump, fallthrough])

    def _jump_on_truth(self, value: Any, wanted: bool, taken: list[Any] | None = None) -> Terminator:
        terminator = self._jump_if(truth(value) if wanted else negate(truth(value)), taken)
        if self.none_test and self.none_test[0] is value:
            return _narrowed(terminator, self.none_test[1], wanted == self.none_test[2])
        return _narrowed(terminator, value, wanted)

    def new_list(self, sequence: Any) -> Any:
        """Tag a list with the current instruction as its allocation site. Anything else is returned as it is."""
        if not isinstance(sequence, (list, Ragged)):
            return sequence
        sites = frozenset({(*self.path, self.offset)})
        return (
            LocalList(with_duplicates_marked(sequence), sites)
            if isinstance(sequence, list)
            else Ragged(sequence.items, sequence.count, sites)
        )

    def push(self, *values: Any) -> None:
        self.stack += values

    def pop(self) -> Any:
        return self.stack.pop()

    def take(self, count: int | None) -> list[Any]:
        if not count:
            return []
        taken = self.stack[-count:]
        del self.stack[-count:]
        return taken

    def variable(self, name: str) -> Any:
        value = self.variables.get(name, UNBOUND)
        if value is UNBOUND:
            raise Unsupported(f"'{name}' is used before it is given a value")
        if value is SPENT:
            raise Unsupported(READ_TWICE)
        if self.is_checked:
            is_set = self.variables.get(assignment_flag(name), True)
            check(negate(is_set), f"reads '{name}' before it is given a value, which gives zero")
        return value

    def assign(self, name: str, value: Any) -> None:
        self.variables[name] = value
        if self.is_checked:
            self.variables[assignment_flag(name)] = True
            if name in self.code.co_cellvars:
                refuse_if_awaited(name, (self.variables, self.stack))

    def op_load_fast(self, inst: Instruction) -> None:
        for name in inst.argval if isinstance(inst.argval, tuple) else (inst.argval,):
            self._load(name)

    def _load(self, name: str) -> None:
        # A cell is loaded only to be put in a closure, and may still be empty.
        if name in self.cells_and_free:
            self.stack.append(self.variables.get(name, NULL))
        else:
            self.stack.append(value := self.variable(name))
            if self.is_checked and holds_iterator(value):
                self.variables[name] = SPENT

    op_load_fast_load_fast = op_load_closure = op_load_fast

    def op_load_fast_and_clear(self, inst: Instruction) -> None:
        self.push(self.variables.pop(inst.argval, UNBOUND))

    def op_store_fast(self, inst: Instruction) -> None:
        for name in inst.argval if isinstance(inst.argval, tuple) else (inst.argval,):
            self.assign(name, self.pop())

    op_store_fast_store_fast = op_store_fast

    def op_store_fast_load_fast(self, inst: Instruction) -> None:
        self.assign(inst.argval[0], self.pop())
        self._load(inst.argval[1])

    def op_store_deref(self, inst: Instruction) -> None:
        if inst.argval not in self.code.co_cellvars:
            raise Unsupported("compiled code cannot change a nonlocal variable")
        self.op_store_fast(inst)

    def op_delete_fast(self, inst: Instruction) -> None:
        self.variables.pop(inst.argval, None)
        self.variables.pop(assignment_flag(inst.argval), None)

    def op_load_const(self, inst: Instruction) -> None:
        self.push(as_python(inst.argval) if type(inst.argval) is complex else inst.argval)

    op_load_small_int = op_load_const

    def op_load_common_constant(self, inst: Instruction) -> None:
        if not inst.arg:
            self.op_load_assertion_error(inst)
        self.push((AssertionError, NotImplementedError, tuple, all, any)[inst.arg or 0])

    def op_load_assertion_error(self, _: Instruction) -> None:
        raise Unsupported("this assertion fails")

    def op_push_null(self, _: Instruction) -> None:
        self.push(NULL)

    def op_pop_top(self, _: Instruction) -> None:
        self.pop()

    op_pop_iter = op_pop_top

    def op_copy(self, inst: Instruction) -> None:
        if self.is_checked and holds_iterator(self.stack[-inst.argval]):
            raise Unsupported(READ_TWICE)
        self.push(self.stack[-inst.argval])

    def op_swap(self, inst: Instruction) -> None:
        self.stack[-1], self.stack[-inst.argval] = self.stack[-inst.argval], self.stack[-1]

    def op_build_tuple(self, inst: Instruction) -> None:
        self.push(tuple(self.take(inst.arg)))

    def op_build_list(self, inst: Instruction) -> None:
        self.push(self.new_list(self.take(inst.arg)))

    def op_build_slice(self, inst: Instruction) -> None:
        self.push(slice(*self.take(inst.arg)))

    def op_build_map(self, inst: Instruction) -> None:
        items = self.take(2 * inst.argval)
        self.push(dict(zip(items[::2], items[1::2], strict=True)))

    def op_build_const_key_map(self, inst: Instruction) -> None:
        *values, keys = self.take(inst.argval + 1)
        self.push(dict(zip(keys, values, strict=True)))

    def op_dict_merge(self, inst: Instruction) -> None:
        more = self.pop()
        self.stack[-inst.argval] = self.stack[-inst.argval] | more

    def op_map_add(self, inst: Instruction) -> None:
        """Python builds a dict so in a comprehension, and for a call with sixteen keywords or more."""
        key, value = self.take(2)
        if isinstance(key, Value):
            raise Unsupported("only a constant can be a key of a dict")
        self.stack[-inst.argval] = self.stack[-inst.argval] | {key: value}

    def op_list_append(self, inst: Instruction) -> None:
        item = self.pop()
        self.stack[-inst.argval] = appended(self.stack[-inst.argval], item)

    def op_list_extend(self, inst: Instruction) -> None:
        items = self.pop()
        self.stack[-inst.argval] = extended(self.stack[-inst.argval], items)

    def op_list_to_tuple(self, _: Instruction) -> None:
        self.push(items_of(self.pop()))

    def op_unpack_sequence(self, inst: Instruction) -> None:
        source = present(self.pop(), "unpacks")
        is_table = isinstance(source, TableView) and isinstance(source.shape[0], Value)
        items = [source[k] for k in range(inst.argval)] if is_table else items_of(source)
        if is_table and self.is_checked:
            check(source.shape[0] != inst.argval, f"unpacks a table's row whose length is not {inst.argval}")
        if len(items) != inst.arg:
            raise Unsupported(f"{len(items)} values cannot be unpacked into {inst.arg} names")
        self.push(*reversed(items))

    def op_unpack_ex(self, inst: Instruction) -> None:
        items = items_of(self.pop())
        start, end = inst.argval & 255, len(items) - (inst.argval >> 8)
        if end < start:
            raise Unsupported(f"{len(items)} values are too few to unpack")
        self.push(*reversed([*items[:start], self.new_list(list(items[start:end])), *items[end:]]))

    def op_to_bool(self, _: Instruction) -> None:
        self.push(truth(self.pop()))

    def op_unary_not(self, _: Instruction) -> None:
        self.push(negate(truth(self.pop())))

    def op_jump(self, _: Instruction) -> Terminator:
        return Terminator(True, [self._target(self.node.jump, self.stack)])

    def op_pop_jump_if_true(self, _: Instruction) -> Terminator:
        return self._jump_on_truth(self.pop(), True)

    def op_pop_jump_if_false(self, _: Instruction) -> Terminator:
        return self._jump_on_truth(self.pop(), False)

    def op_pop_jump_if_none(self, _: Instruction) -> Terminator:
        value = self.pop()
        return _narrowed(self._jump_if(identical(value, None)), value, False)

    def op_pop_jump_if_not_none(self, _: Instruction) -> Terminator:
        value = self.pop()
        return _narrowed(self._jump_if(negate(identical(value, None))), value, True)

    def op_jump_if_true_or_pop(self, _: Instruction) -> Terminator:
        value = self.pop()
        return self._jump_on_truth(value, True, [*self.stack, value])

    def op_jump_if_false_or_pop(self, _: Instruction) -> Terminator:
        value = self.pop()
        return self._jump_on_truth(value, False, [*self.stack, value])

    def op_get_iter(self, _: Instruction) -> None:
        self.push(iterator(self.pop()))

    def op_for_iter(self, _: Instruction) -> Terminator:
        more, item, rest = iterator(self.pop()).advance()
        finished = self.stack + ([None, None] if sys.version_info >= (3, 12) else [])
        self.push(rest, item)
        return self._jump_if(negate(more), finished)

    def op_end_for(self, _: Instruction) -> None:
        self.take(1 if sys.version_info >= (3, 13) else 2)

    def op_return_generator(self, _: Instruction) -> None:
        self.push(None)

    def op_yield_value(self, _: Instruction) -> None:
        so_far, item = self.stack[0], self.pop()
        self.stack[0] = RunningSum(added(so_far.total, item)) if self.is_summed else appended(so_far, item)
        self.push(None)

    def op_get_yield_from_iter(self, _: Instruction) -> None:
        self.stack[0] = extended(self.stack[0], self.pop())
        self.push(None)

    def op_send(self, _: Instruction) -> Terminator:
        """Leave a `yield from`, whose items have all been taken."""
        return Terminator(
            True, [self._target(self.node.jump, self.stack[: None if sys.version_info >= (3, 12) else -1])]
        )

    op_end_send = op_pop_top


def _narrowed(terminator: Terminator, tested: Any, on_jump: bool) -> Terminator:
    """Narrow a tested `Maybe` to its value, on the edge where it cannot be None."""
    if isinstance(tested, Maybe):
        way = 0 if on_jump else 1
        target, (variables, stack) = terminator.targets[way]
        variables = {name: tested.value if x is tested else x for name, x in variables.items()}
        terminator.targets[way] = target, State(variables, [tested.value if x is tested else x for x in stack])
    return terminator
