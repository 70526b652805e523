"""The frame of an inlined call, and the bytecode instructions that use names, operators and other functions."""

import dataclasses
import inspect
import itertools
import sys
from collections.abc import Callable
from dis import Instruction
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from hittable.compiler.codegen.emitter import Unsupported, emitter
from hittable.compiler.codegen.structures import (
    MUTABLE,
    OUTSIDE,
    LocalList,
    Maybe,
    Ragged,
    Record,
    SmallArray,
    Symbolic,
    describe,
    is_iterator,
    is_leaf,
    nodes,
    sites_of,
)
from hittable.compiler.codegen.values import Value
from hittable.compiler.frontend import arithmetic, arrays, iterators, library, lists, operators
from hittable.compiler.frontend.attributes import Method, Super, class_member, outer_name
from hittable.compiler.frontend.bytecode import RETURN, Loop, control_flow_graph, may_change_self
from hittable.compiler.frontend.closures import Closure, close_over
from hittable.compiler.frontend.construction import replaced
from hittable.compiler.frontend.flow import ControlFlow, Edge, State, Terminator
from hittable.compiler.frontend.iteration import Counter, items_of
from hittable.compiler.frontend.loops import RegionEmitter
from hittable.compiler.frontend.sequences import truth
from hittable.compiler.frontend.stack_machine import NULL, StackMachine
from hittable.compiler.intrinsics.memory import Pointer, View
from hittable.fields.table import Table
from hittable.kernel import Hit, Vec3

_NOT_OVERLOADED = (Value, int, float, Vec3, str, list, Table, Symbolic)


class Frame(StackMachine):
    """The frame of one inlined call. It adds the bytecode instructions for names, operators, calls and returns.

    A subclass supplies the four operations that may inline another function.
    """

    call: Callable[..., Any]
    call_changing: Callable[..., tuple[Any, Record]]
    operate: Callable[[str, Any, Any], Any]
    read: Callable[[Any, str], Any]

    def __init__(self, function: FunctionType | Closure, first: Any, returns_self: bool) -> None:
        out = emitter()
        if isinstance(function, Closure):
            code, self.function, self.parent, self.cells = function.code, function.host, function.parent, function.cells
        else:
            code, self.function, self.parent, self.cells = function.__code__, function, None, {}
        self.in_method = out.in_method or type(first) is Record
        path = (*out.frames[-1].path, out.frames[-1].offset) if out.frames else ()
        super().__init__(code, path, self.in_method and _is_users(self.function, out.is_checked))
        if out.frames and code.co_name == "<genexpr>" and isinstance(first, Counter):
            callers = [item for item in out.frames[-1].stack[-2:] if item is not NULL]
            self.is_summed = bool(callers) and callers[-1] is sum and not operators.is_constant(first)
        self.has_closures = False
        self.first, self.returns_self = first, returns_self
        self.lent: Record | None = None
        """The object that a method which it has called may change."""
        self.origins: dict[int, tuple[Any, Any, Any]] = {}
        """By identity, each mutable value that was read from a container, that container, and the index or name."""
        self.keyword_names: tuple[str, ...] = ()

    @property
    def place(self) -> tuple[CodeType, int, type | None]:
        return self.code, self.line, self.first.cls if isinstance(self.first, Record) else None

    def run(self, variables: dict[str, Any]) -> Any:
        self.arguments = variables
        flow = ControlFlow(self.code in emitter().divergent)
        blocks = control_flow_graph(self.code)
        entry = Edge(self.first_state(variables), emitter().block, flow.root)
        start = blocks[0].header if isinstance(blocks[0], Loop) else blocks[0]
        returns = RegionEmitter(flow, self.execute).emit(blocks, {start: [entry]})
        if not returns:
            raise Unsupported("this loop never ends")
        return flow.join(returns[RETURN], set()).state.stack[0]

    def captured(self, name: str) -> Any:
        if name in self.code.co_cellvars:
            return self.variable(name)
        if name in self.cells:
            return self.cells[name]
        return self.parent.captured(name) if self.parent else outer_name(self.function, name, captured=True)

    def op_return_value(self, _: Instruction) -> Terminator:
        result = self.stack[0 if self.code.co_flags & inspect.CO_GENERATOR else -1]
        if self.has_closures and any(isinstance(node, Closure) for node in nodes(result)):
            own = {name: self.variables[name] for name in self.code.co_cellvars if name in self.variables}
            result = close_over(result, self, self.cells | own)
        if self.returns_self:
            result = result, self.variables[self.code.co_varnames[0]]
        return Terminator(True, [(RETURN, State({}, [result]))])

    def op_return_const(self, inst: Instruction) -> Terminator:
        self.push(inst.argval)
        return self.op_return_value(inst)

    def _rebind(self, target: Any, changed: Any) -> None:
        """Put a changed value in the place of the one variable, item or attribute that holds the old one."""
        chain = [(target, None)]
        while id(inner := chain[-1][0]) in self.origins and not any(x is inner for x in self.variables.values()):
            chain.append(self.origins[id(inner)][1:])
        for (inner, _), (container, key) in itertools.pairwise(chain):
            lists.owning_variable(inner, roots=(chain[-1][0],))
            changed = _with_part(container, key, changed)
        if name := lists.owning_variable(chain[-1][0]):
            self.variables[name] = changed

    def _push_part(self, part: Any, container: Any, key: Any) -> None:
        if self.is_checked and isinstance(part, MUTABLE) and isinstance(container, MUTABLE) and part is not container:
            self.origins[id(part)] = part, container, key
        self.push(part)

    def call_method(self, owner: Any, name: str) -> Any:
        return self.call(self.read(owner, name))

    def op_load_deref(self, inst: Instruction) -> None:
        value = self.captured(inst.argval)
        if self.is_checked and iterators.holds_iterator(value):
            raise Unsupported(iterators.READ_TWICE)
        self.push(value)

    def op_load_global(self, inst: Instruction) -> None:
        value = outer_name(self.function, inst.argval, captured=False)
        pair = (value, NULL) if sys.version_info >= (3, 13) else (NULL, value)
        self.push(*(pair if (inst.arg or 0) & 1 else (value,)))

    def op_load_attr(self, inst: Instruction) -> None:
        owner = self.pop()
        if isinstance(owner, Record) and inst.argval in owner.values:
            self._push_part(self.read(owner, inst.argval), owner, inst.argval)
        else:
            self.push(self.read(owner, inst.argval))
        if inst.opname == "LOAD_METHOD" or (sys.version_info >= (3, 12) and (inst.arg or 0) & 1):
            self.push(NULL)

    op_load_method = op_load_attr

    def op_load_super_attr(self, inst: Instruction) -> None:
        _, after, owner = self.take(3)
        self.push(Super(after, self.first if owner is NULL else owner))
        self.op_load_attr(inst)

    def op_store_attr(self, inst: Instruction) -> None:
        value, owner = self.take(2)
        if isinstance(owner, View):
            setattr(owner, inst.argval, value)
        elif isinstance(owner, Record) and owner.sites is not OUTSIDE:
            if isinstance(member := class_member(owner.cls, inst.argval), property):
                self._rebind(owner, self.call_changing(member.fset, owner, value)[1])
            else:
                self._rebind(owner, _with_part(owner, inst.argval, value))
        else:
            advice = "use a local variable"
            if isinstance(owner, Vec3) or (isinstance(owner, Record) and owner.cls is Hit):
                advice = (
                    "make a new Vec3" if isinstance(owner, Vec3) else f"use dataclasses.replace(hit, {inst.argval}=...)"
                )
            raise Unsupported(f"compiled code cannot assign to the attribute '{inst.argval}'; {advice}")

    def op_store_subscr(self, _: Instruction) -> None:
        value, owner, index = self.take(3)
        if isinstance(owner, Pointer):
            owner[index] = value
        elif isinstance(owner, list | Ragged | SmallArray):
            self._rebind(owner, _with_part(owner, index, value))
        elif isinstance(owner, Record) and (method := overload_of(owner, "__setitem__")):
            self._call_changing(method, owner, [index, value], {})
        else:
            raise Unsupported(f"an item of {describe(owner)} cannot be assigned; use a list, or make a new value")

    def op_binary_subscr(self, _: Instruction) -> None:
        self._subscript(*self.take(2))

    def op_binary_slice(self, _: Instruction) -> None:
        container, start, stop = self.take(3)
        self._subscript(container, slice(start, stop))

    def _subscript(self, container: Any, index: Any) -> None:
        if self.is_checked and is_iterator(container):
            raise Unsupported("an iterator cannot be indexed; make it a list with list()")
        if method := overload_of(container, "__getitem__"):
            self.push(self.call(method, container, index))
        else:
            item = operators.subscript(container, index)
            if isinstance(index, slice) and not isinstance(item, SmallArray):
                self.push(self.new_list(item))
            else:
                self._push_part(item, container, index)

    def op_binary_op(self, inst: Instruction) -> None:
        if inst.argrepr == "[]":
            self.op_binary_subscr(inst)
            return
        symbol, (a, b) = inst.argrepr.removesuffix("="), self.take(2)
        if self.is_checked and symbol == "*" and iterators.holds_iterator((a, b)):
            raise Unsupported(iterators.READ_TWICE)
        in_place = symbol != inst.argrepr
        if in_place and isinstance(a, SmallArray) and a.sites != OUTSIDE:
            self._rebind(a, changed := arrays.with_items(a, slice(None), self.operate(symbol, a, b)))
            self.push(changed)
        elif (
            in_place and (method := overload_of(a, f"__i{operators.METHOD_NAMES[symbol]}__")) and isinstance(a, Record)
        ):
            self.push(self._call_changing(method, a, [b], {}))
        elif not (in_place and isinstance(a, list | Ragged)):
            self.push(self.new_list(self.operate(symbol, a, b)))
        else:
            changed = lists.extended(a, b) if symbol == "+" else self.new_list(self.operate(symbol, a, b))
            self._rebind(a, changed)
            self.push(changed)

    def op_compare_op(self, inst: Instruction) -> None:
        self.push(self.operate(inst.argval, *self.take(2)))

    def op_is_op(self, inst: Instruction) -> None:
        a, b = self.take(2)
        self.push(operators.identical(a, b) ^ bool(inst.arg))
        if isinstance(a, Maybe) and b is None:
            self.none_test = self.stack[-1], a, bool(inst.arg)

    def op_contains_op(self, inst: Instruction) -> None:
        item, container = self.take(2)
        method = overload_of(container, "__contains__")
        found = truth(self.call(method, container, item)) if method else operators.contains(container, item)
        self.push(found ^ bool(inst.arg))

    def op_unary_negative(self, _: Instruction) -> None:
        value = self.pop()
        if isinstance(value, Symbolic) and arrays.is_array(value):
            self.push(arrays.elementwise(arithmetic.negative, value))
            return
        overload = overload_of(value, "__neg__")
        if not (overload or is_leaf(value) or hasattr(value, "__neg__")):
            raise Unsupported(f"- does not work on {describe(value)}")
        self.push(self.call(overload, value) if overload else arithmetic.negative(value))

    def op_unary_invert(self, _: Instruction) -> None:
        value = self.pop()
        self.push(self.call(np.logical_not, value) if arrays.is_of_bools(value) else arithmetic.inverted(value))

    def op_call_intrinsic_1(self, inst: Instruction) -> None:
        if inst.argrepr == "INTRINSIC_LIST_TO_TUPLE":
            self.op_list_to_tuple(inst)
        elif inst.argrepr != "INTRINSIC_UNARY_POSITIVE":
            raise Unsupported(f"this kind of statement cannot be compiled ({inst.argrepr})")

    def op_before_with(self, _: Instruction) -> None:
        self.push(_ignoring(self.pop()), None)

    def op_load_special(self, _: Instruction) -> None:
        self.push(_ignoring(self.pop()), NULL)

    def op_make_function(self, inst: Instruction) -> None:
        self.has_closures = True
        self.push(Closure(self.pop(), self.function, self))
        for flag in (8, 4, 2, 1):
            if (inst.arg or 0) & flag:
                self._set_function_attribute(flag)

    def op_set_function_attribute(self, inst: Instruction) -> None:
        self._set_function_attribute(inst.arg or 0)

    def _set_function_attribute(self, flag: int) -> None:
        value, closure = self.take(2)
        if flag in (1, 2):
            closure = dataclasses.replace(closure, **{"defaults" if flag == 1 else "keyword_defaults": value})
        self.push(closure)

    def op_kw_names(self, inst: Instruction) -> None:
        self.keyword_names = self.code.co_consts[inst.arg or 0]

    def op_call_kw(self, inst: Instruction) -> None:
        self.keyword_names = self.pop()
        self.op_call(inst)

    def op_call(self, inst: Instruction) -> None:
        names, self.keyword_names = self.keyword_names, ()
        keywords = dict(zip(names, self.take(len(names)), strict=True))
        self._call(self.take(inst.argval - len(names)), keywords)

    def op_call_function_ex(self, inst: Instruction) -> None:
        keywords = self.pop() if sys.version_info >= (3, 14) or (inst.arg or 0) & 1 else NULL
        self._call(list(items_of(self.pop())), {} if keywords is NULL else keywords)

    def _call(self, arguments: list[Any], keywords: dict[str, Any]) -> None:
        callee, *arguments = [item for item in self.take(2) if item is not NULL] + arguments
        if callee is super:
            self.push(Super(*arguments or (self.captured("__class__"), self.first)))
        elif isinstance(callee, lists.Mutation):
            mutate: Any = {"append": lists.appended, "extend": lists.extended, "sort": self._sort}[callee.name]
            self._rebind(callee.target, mutate(callee.target, *arguments, **keywords))
            self.push(None)
        elif isinstance(callee, Method) and isinstance(callee.owner, Record) and callee.owner.sites is not OUTSIDE:
            self.push(self._call_changing(callee.function, callee.owner, arguments, keywords))
        else:
            result = self.call(callee, *arguments, **keywords)
            self.push(self.new_list(result) if callee is list or callee is sorted else result)

    def _sort(self, target: Any, **options: Any) -> Any:
        ordered = self.call(sorted, target, **options)
        return ordered if isinstance(ordered, Ragged) else LocalList(ordered, sites_of(target))

    def _call_changing(self, method: Any, owner: Record, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if not (isinstance(method, FunctionType) and may_change_self(method.__code__)):
            return self.call(method, owner, *arguments, **keywords)
        result, changed = self.call_changing(method, owner, *arguments, **keywords)
        if changed is not owner:
            self._rebind(owner, changed)
        return result


def _is_users(function: FunctionType, is_caller_users: bool) -> bool:
    """Whether a function counts as a user's own. Those of `hittable.kernel` do when a user's code calls them.

    Not so `Hit.at`, whose checks would have every intersection test work out a normal.
    """
    module = str(function.__globals__.get("__name__"))
    return not module.startswith("hittable.") or (
        is_caller_users and module.startswith("hittable.kernel.") and module != Hit.__module__
    )


def _ignoring(manager: Any) -> Any:
    """Return what stands for the methods of the only context manager, which has no effect on compiled code."""
    if manager is not np.errstate:
        raise Unsupported("with cannot be compiled, unless it is np.errstate; leave it out")
    return _nothing


def _nothing(*_: Any) -> None:
    return None


def _with_part(container: Any, key: Any, part: Any) -> Any:
    """Return a list, an array or an object with one item or attribute replaced."""
    if isinstance(container, Record):
        values = replaced(container, {key: part}).values if container.cls is Hit else container.values | {key: part}
        return Record(container.cls, values, container.sites)
    return (arrays.with_items if isinstance(container, SmallArray) else lists.with_item)(container, key, part)


def overload_of(operand: Any, name: str) -> FunctionType | None:
    """Return the special method `name` if the operand is of a user's own class that defines it."""
    if type(operand) in (tuple, Maybe) or (isinstance(operand, _NOT_OVERLOADED) and not isinstance(operand, Record)):
        return None
    member = class_member(library.class_of(operand), name)
    return member if isinstance(member, FunctionType) else None
