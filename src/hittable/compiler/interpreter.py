"""Runs Python functions on symbolic values, so that their instructions are written out. Every call is inlined."""

from __future__ import annotations

import dataclasses
import inspect
import operator
import sys
from dataclasses import dataclass
from dis import Instruction
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

from hittable.compiler import library, operators
from hittable.compiler.attributes import Method, Property, Super, attribute, class_member, outer_name
from hittable.compiler.bytecode import RETURN, graph
from hittable.compiler.emitter import Unsupported, emitter
from hittable.compiler.flow import Divergence, Edge, Flow
from hittable.compiler.iteration import items_of
from hittable.compiler.loops import Walker
from hittable.compiler.memory import Pointer, View
from hittable.compiler.stack_machine import NULL, StackMachine
from hittable.compiler.structures import Record, Symbolic, describe
from hittable.kernel.vec3 import Vec3

DEEPEST_CALL = 40


@dataclass(eq=False)
class Closure:
    """A function, lambda or comprehension defined inside compiled code."""

    code: CodeType
    parent: Frame
    defaults: tuple[Any, ...] = ()
    keyword_defaults: dict[str, Any] | None = None


def call(callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if isinstance(callee, Method):
        return call(callee.function, callee.owner, *arguments, **keywords)
    if getattr(callee, "is_staged", False) or (
        isinstance(callee, MethodType) and isinstance(callee.__self__, Symbolic)
    ):
        return callee(*arguments, **keywords)
    if isinstance(callee, Record):
        return call(read(callee, "__call__"), *arguments, **keywords)
    if not callable(callee) and not isinstance(callee, Closure):
        raise Unsupported(f"{describe(callee)} cannot be called")
    if callee in library.STRUCTURAL:
        return library.STRUCTURAL[callee](*arguments, **keywords)
    if callee is setattr and isinstance(arguments[0], View):
        return setattr(*arguments)
    if callee in (hasattr, getattr):
        return _reflect(callee, *arguments)
    if library.is_pure(callee) and (operators.is_constant((arguments, keywords)) or isinstance(_owner(callee), dict)):
        return operators.plain(callee(*arguments, **keywords))
    if callee in library.NUMERIC:
        return library.NUMERIC[callee](*arguments, **keywords)
    if isinstance(callee, type) and (hasattr(callee, "_fields") or dataclasses.is_dataclass(callee)):
        return _construct(callee, arguments, keywords)
    module = str(getattr(callee, "__module__", None) or type(_owner(callee)).__module__).partition(".")[0]
    if isinstance(callee, FunctionType | Closure) and module not in ("numpy", "random"):
        return _inline(callee, arguments, keywords)
    if hasattr(callee, "cache_info"):
        return call(callee.__wrapped__, *arguments, **keywords)
    name = getattr(callee, "__name__", describe(callee))
    advice = "; take random numbers from the argument u" if "random" in module else ""
    raise Unsupported(f"{name}() cannot be called in compiled code{advice}")


def read(owner: Any, name: str) -> Any:
    value = attribute(owner, name)
    return call(value.function, value.owner) if isinstance(value, Property) else value


def _owner(method: Any) -> Any:
    return getattr(method, "__self__", None)


def _reflect(function: Any, owner: Any, name: str, *default: Any) -> Any:
    try:
        attribute(owner, name)
    except Unsupported:
        if function is getattr and not default:
            raise
        return default[0] if default else False
    return read(owner, name) if function is getattr else True


def _construct(cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if issubclass(cls, Symbolic):
        return cls(*arguments, **keywords)
    if issubclass(cls, tuple) and not keywords and len(arguments) == len(cls._fields):  # type: ignore[attr-defined]
        return tuple.__new__(cls, arguments)
    if hasattr(cls, "__post_init__"):
        raise Unsupported(f"{cls.__name__} has a __post_init__, so compiled code cannot make one")
    try:
        bound = inspect.signature(cls).bind(*arguments, **keywords)
    except TypeError as error:
        raise Unsupported(f"{cls.__name__}(): {error}") from None
    bound.apply_defaults()
    return tuple.__new__(cls, bound.arguments.values()) if issubclass(cls, tuple) else Record(cls, bound.arguments)


def _bind(function: FunctionType | Closure, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    code = function.code if isinstance(function, Closure) else function.__code__
    variadic = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    if len(arguments) == code.co_argcount and not (keywords or variadic or code.co_kwonlyargcount):
        return dict(zip(code.co_varnames, arguments, strict=False))
    if isinstance(function, Closure):
        model = FunctionType(code, {}, None, function.defaults, tuple(CellType() for _ in code.co_freevars))
        model.__kwdefaults__ = function.keyword_defaults
    else:
        model = function
    try:
        bound = inspect.signature(model, follow_wrapped=False).bind(*arguments, **keywords)
    except TypeError as error:
        raise Unsupported(f"{code.co_name}(): {error}") from None
    bound.apply_defaults()
    return {name: operators.plain(value) for name, value in bound.arguments.items()}


def _inline(function: FunctionType | Closure, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    out, variables = emitter(), _bind(function, arguments, keywords)
    frame = Frame(function, arguments[0] if arguments else None)
    if out.depth > DEEPEST_CALL:
        raise Unsupported("compiled code cannot recurse; use a loop")
    restore, mask = out.checkpoint(), out.mask
    out.depth += 1
    try:
        try:
            return frame.run(variables)
        except Divergence:
            restore()
            out.divergent.add(frame.code)
            return frame.run(variables)
    except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, Unsupported) as error:
        failure = error if isinstance(error, Unsupported) else Unsupported(str(error))
        failure.trail.append((frame.code, frame.line, frame.first.cls if isinstance(frame.first, Record) else None))
        if failure is error:
            raise
        raise failure from error
    finally:
        out.depth -= 1
        out.mask = mask


class Frame(StackMachine):
    """One inlined call: the instructions that look names up, operate and call."""

    def __init__(self, function: FunctionType | Closure, first: Any) -> None:
        super().__init__(function.code if isinstance(function, Closure) else function.__code__)
        self.parent = function.parent if isinstance(function, Closure) else None
        self.function: FunctionType = function.parent.function if isinstance(function, Closure) else function
        self.first = first
        self.keyword_names: tuple[str, ...] = ()

    def run(self, variables: dict[str, Any]) -> Any:
        flow = Flow(self.code in emitter().divergent)
        blocks = graph(self.code)
        entry = Edge(self.first_state(variables), emitter().block, flow.root)
        returns = Walker(flow, self.execute).walk(blocks, {getattr(blocks[0], "header", blocks[0]): [entry]})  # type: ignore[dict-item]
        if not returns:
            raise Unsupported("this loop never ends")
        return flow.join(returns[RETURN], set()).state.stack[0]

    def captured(self, name: str) -> Any:
        if name in self.code.co_cellvars:
            return self.variable(name)
        return self.parent.captured(name) if self.parent else outer_name(self.function, name, captured=True)

    def op_load_deref(self, step: Instruction) -> None:
        self.push(self.captured(step.argval))

    def op_load_global(self, step: Instruction) -> None:
        value = outer_name(self.function, step.argval, captured=False)
        pair = (value, NULL) if sys.version_info >= (3, 13) else (NULL, value)
        self.push(*(pair if (step.arg or 0) & 1 else (value,)))

    def op_load_attr(self, step: Instruction) -> None:
        self.push(read(self.pop(), step.argval))
        if step.opname == "LOAD_METHOD" or (sys.version_info >= (3, 12) and (step.arg or 0) & 1):
            self.push(NULL)

    op_load_method = op_load_attr

    def op_load_super_attr(self, step: Instruction) -> None:
        _, after, owner = self.take(3)
        self.push(Super(after, self.first if owner is NULL else owner))
        self.op_load_attr(step)

    def op_store_attr(self, step: Instruction) -> None:
        value, owner = self.take(2)
        if not isinstance(owner, View):
            raise Unsupported(f"compiled code cannot assign to the attribute '{step.argval}'; use a local variable")
        setattr(owner, step.argval, value)

    def op_store_subscr(self, _: Instruction) -> None:
        value, owner, index = self.take(3)
        if not isinstance(owner, Pointer):
            raise Unsupported("compiled code cannot assign to an item; use local variables")
        owner[index] = value

    def op_binary_subscr(self, _: Instruction) -> None:
        self.push(operators.subscript(*self.take(2)))

    def op_binary_slice(self, _: Instruction) -> None:
        container, start, stop = self.take(3)
        self.push(operators.subscript(container, slice(start, stop)))

    def op_binary_op(self, step: Instruction) -> None:
        if step.argrepr == "[]":
            self.op_binary_subscr(step)
        else:
            self._operate(step.argrepr.removesuffix("="))

    def op_compare_op(self, step: Instruction) -> None:
        self._operate(step.argval)

    def _operate(self, symbol: str) -> None:
        a, b = self.take(2)
        name = operators.METHOD_NAMES[symbol]
        for owner, other, method in ((a, b, f"__{name}__"), (b, a, f"__r{name}__")):
            if overload := _overload(owner, method):
                self.push(call(overload, owner, other))
                return
        self.push(operators.operate(symbol, a, b))

    def op_is_op(self, step: Instruction) -> None:
        self.push(operators.identical(*self.take(2)) ^ bool(step.arg))

    def op_contains_op(self, step: Instruction) -> None:
        self.push(operators.contains(self.pop(), self.pop()) ^ bool(step.arg))

    def op_unary_negative(self, _: Instruction) -> None:
        value = self.pop()
        overload = _overload(value, "__neg__")
        self.push(call(overload, value) if overload else -value)

    def op_unary_invert(self, _: Instruction) -> None:
        self.push(operator.invert(self.pop()))

    def op_unary_positive(self, _: Instruction) -> None:
        """Nothing changes."""

    def op_call_intrinsic_1(self, step: Instruction) -> None:
        if step.argrepr == "INTRINSIC_LIST_TO_TUPLE":
            self.op_list_to_tuple(step)
        elif step.argrepr != "INTRINSIC_UNARY_POSITIVE":
            raise Unsupported(f"this kind of statement cannot be compiled ({step.argrepr})")

    def op_make_function(self, step: Instruction) -> None:
        self.push(Closure(self.pop(), self))
        for flag in (8, 4, 2, 1):
            if (step.arg or 0) & flag:
                self._set_function_attribute(flag)

    def op_set_function_attribute(self, step: Instruction) -> None:
        self._set_function_attribute(step.arg or 0)

    def _set_function_attribute(self, flag: int) -> None:
        value, closure = self.take(2)
        if flag in (1, 2):
            setattr(closure, "defaults" if flag == 1 else "keyword_defaults", value)
        self.push(closure)

    def op_kw_names(self, step: Instruction) -> None:
        self.keyword_names = self.code.co_consts[step.arg or 0]

    def op_call_kw(self, step: Instruction) -> None:
        self.keyword_names = self.pop()
        self.op_call(step)

    def op_call(self, step: Instruction) -> None:
        names, self.keyword_names = self.keyword_names, ()
        keywords = dict(zip(names, self.take(len(names)), strict=True))
        self._call(self.take(step.argval - len(names)), keywords)

    def op_call_function_ex(self, step: Instruction) -> None:
        keywords = self.pop() if sys.version_info >= (3, 14) or (step.arg or 0) & 1 else NULL
        self._call(list(items_of(self.pop())), {} if keywords is NULL else keywords)

    def _call(self, arguments: list[Any], keywords: dict[str, Any]) -> None:
        callee, *arguments = [item for item in self.take(2) if item is not NULL] + arguments
        if callee is super:
            self.push(Super(*arguments or (self.captured("__class__"), self.first)))
        else:
            self.push(call(callee, *arguments, **keywords))


def _overload(operand: Any, name: str) -> FunctionType | None:
    """An operator that a user's own value class defines."""
    if isinstance(operand, Record) or (hasattr(operand, "_fields") and not isinstance(operand, Vec3)):
        member = class_member(library.class_of(operand), name)
        return member if isinstance(member, FunctionType) else None
    return None
