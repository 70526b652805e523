"""SSA values: numbers known only at run time. Python's operators on them emit LLVM instructions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from hittable.compiler.codegen.dtypes import ADDRESS, BOOL, F64, I32, I64, DType, numpy_type
from hittable.compiler.codegen.emitter import Unsupported, emitter


def _operators(emit: Callable[..., Any], *options: Any) -> tuple[Any, Any]:
    def forward(a: Any, b: Any) -> Any:
        return emit(a, b, *options) if isinstance(b, (Value, int, float)) else NotImplemented

    def backward(b: Any, a: Any) -> Any:
        return emit(a, b, *options) if isinstance(a, (Value, int, float)) else NotImplemented

    return forward, backward


def _arithmetic(a: Any, b: Any, opcode: str) -> Value:
    dtype, lanes = common(a, b, _AN_INT)
    return binary(f"f{opcode} contract" if dtype.is_float else opcode, a, b, dtype, lanes)


def _divide(a: Any, b: Any) -> Value:
    return binary("fdiv", a, b, *common(a, b, 0.0))


def _floor_divide(a: Any, b: Any) -> Any:
    dtype, lanes = common(a, b, 0)
    if dtype.is_float:
        return intrinsic("floor", a / b)
    if isinstance(b, int) and b > 0 and b & b - 1 == 0:
        return a >> b.bit_length() - 1
    if dtype.bits == 32 and lanes > 1:
        # No CPU divides integers in vectors, and float64 holds every quotient exactly enough.
        return convert(intrinsic("floor", convert(a, F64) / convert(b, F64)), dtype)
    a, b = convert(a, dtype), convert(b, dtype)
    if not dtype.signed:
        return binary("udiv", a, select(b == 0, 1, b), dtype, lanes)
    traps = (b == 0) | (b == -1)
    quotient = select(traps, a * b, binary("sdiv", a, select(traps, 1, b), dtype, lanes))
    return quotient - ((quotient * b != a) & ((a < 0) != (b < 0)))


def _modulo(a: Any, b: Any) -> Any:
    remainder = a - b * _floor_divide(a, b)
    if not remainder.dtype.is_float:
        return remainder
    remainder = select(remainder * b < 0, remainder + b, remainder)  # the quotient was rounded up to a whole number
    is_lost = (remainder * b < 0) | (abs(remainder) > abs(b))  # the quotient is too large to be held exactly
    return select(abs(b) == float("inf"), a, select(is_lost, 0.0, remainder))


def _bitwise(a: Any, b: Any, opcode: str) -> Any:
    dtype, lanes = common(a, b)
    if dtype.is_float:
        raise Unsupported("&, |, ^, << and >> need integers, not floats; convert with int()")
    if isinstance(a, bool):
        a, b = b, a
    if dtype is BOOL and isinstance(b, bool) and opcode != "xor":
        return a if b == (opcode == "and") else b
    return binary(opcode, a, b, dtype, lanes)


def _shift(a: Any, b: Any, left: bool) -> Any:
    dtype = common(a, b, 0)[0]
    opcode = "shl" if left else "ashr" if dtype.signed else "lshr"
    if isinstance(b, int) and b >= dtype.bits:
        return _shift(convert(a, I64), min(b, 63), left)
    if dtype.is_float or not isinstance(b, Value):
        return _bitwise(convert(a, dtype), b if dtype.is_float else b & dtype.bits - 1, opcode)
    fits, last = b < dtype.bits, dtype.bits - 1  # a longer shift is poison to LLVM
    if opcode == "ashr":
        return _bitwise(convert(a, dtype), select(fits, b & last, last), opcode)
    return select(fits, _bitwise(convert(a, dtype), b & last, opcode), 0)


def _compare(a: Any, b: Any, relation: str) -> Value:
    dtype, lanes = common(a, b, _AN_INT)
    if dtype.is_float:
        opcode = "fcmp une" if relation == "ne" else f"fcmp o{relation}"
    else:
        opcode = f"icmp {'' if relation in ('eq', 'ne') else 's' if dtype.signed else 'u'}{relation}"
    return Value(binary(opcode, a, b, dtype, lanes).name, BOOL, lanes)


class Value:
    """An SSA value: uniform, with one number for all SIMD lanes (`lanes` is 1), or varying, with one for each."""

    __slots__ = ("as_float", "bounds", "dtype", "lanes", "name")
    __array_ufunc__ = None

    def __init__(self, name: str, dtype: DType, lanes: int, bounds: tuple[int, int] | None = None) -> None:
        self.name, self.dtype, self.lanes = name, dtype, lanes
        self.bounds = bounds  # the least and the greatest that an int can be, if they are known
        self.as_float: Value | None = None  # for an int that was made from a float, and may be wrong as an int

    def __str__(self) -> str:
        return f"{self.dtype.spelled(self.lanes)} {self.name}"

    def __bool__(self) -> bool:
        raise Unsupported("this needs a constant, but its value is known only while rendering")

    def __index__(self) -> int:
        return bool(self)

    def __hash__(self) -> int:
        return bool(self)

    __add__, __radd__ = _operators(_arithmetic, "add")
    __sub__, __rsub__ = _operators(_arithmetic, "sub")
    __mul__, __rmul__ = _operators(_arithmetic, "mul")
    __truediv__, __rtruediv__ = _operators(_divide)
    __floordiv__, __rfloordiv__ = _operators(_floor_divide)
    __mod__, __rmod__ = _operators(_modulo)
    __and__, __rand__ = _operators(_bitwise, "and")
    __or__, __ror__ = _operators(_bitwise, "or")
    __xor__, __rxor__ = _operators(_bitwise, "xor")
    __lshift__, __rlshift__ = _operators(_shift, True)
    __rshift__, __rrshift__ = _operators(_shift, False)
    __lt__, __gt__ = _operators(_compare, "lt")
    __le__, __ge__ = _operators(_compare, "le")
    __eq__, __ne__ = _operators(_compare, "eq")[0], _operators(_compare, "ne")[0]

    def __neg__(self) -> Any:
        return emit(f"fneg {self}", self.dtype, self.lanes) if self.dtype.is_float else 0 - self

    def __pos__(self) -> Value:
        return self

    def __invert__(self) -> Any:
        return self ^ (True if self.dtype is BOOL else -1)

    def __abs__(self) -> Any:
        return intrinsic("fabs", self) if self.dtype.is_float else select(self < 0, -self, self)


_AN_INT = Value("0", I32, 1)


def dtype_of(x: Any) -> DType:
    if hasattr(x, "dtype"):
        return x.dtype  # type: ignore[no-any-return]
    if isinstance(x, int):
        return BOOL if isinstance(x, bool) else I32 if -(2**31) <= x < 2**31 else I64
    return emitter().real


def common(*operands: Any) -> tuple[DType, int]:
    """Return the type and lane count that hold every operand. A constant adopts an unsigned operand's type."""
    dtype, lanes, wide_constant = BOOL, 1, False
    for x in operands:
        if type(x) is Value:
            dtype, lanes = x.dtype if x.dtype.rank > dtype.rank else dtype, x.lanes if x.lanes > lanes else lanes
            continue
        own = dtype_of(x)
        if own is I64 and isinstance(x, int):
            wide_constant = True
        elif own.rank > dtype.rank:
            dtype = own
        lanes = max(lanes, getattr(x, "lanes", 1))
    if dtype.classes:  # False stands in for a value that no lane reads
        classes = frozenset().union(*(classes_of(x) for x in operands if x is not False))
        return numpy_type(classes, max(dtype_of(x).bits for x in operands)), lanes
    return I64 if wide_constant and dtype.rank <= I32.rank else dtype, lanes


def classes_of(integer: Any) -> frozenset[type]:
    dtype = dtype_of(integer)
    return dtype.classes or frozenset({bool if dtype is BOOL else int})


def emit(instruction: str, dtype: DType, lanes: int) -> Value:
    return Value(emitter().assign(instruction), dtype, lanes)


def binary(opcode: str, a: Any, b: Any, dtype: DType, lanes: int) -> Value:
    a, b = convert(a, dtype, lanes), convert(b, dtype, lanes)
    return Value(emitter().assign(f"{opcode} {dtype.spelled(lanes)} {a.name}, {b.name}"), dtype, lanes)


def convert(x: Any, dtype: DType, lanes: int = 1) -> Value:
    """Cast `x` to `dtype`, and broadcast it if it has fewer than `lanes` lanes."""
    if not isinstance(x, Value):
        return _constant(x, dtype, lanes)
    value = x if x.dtype is dtype else _cast(x, dtype)
    if value.lanes >= lanes:
        return value
    vector = dtype.spelled(lanes)
    first = emit(f"insertelement {vector} poison, {value}, i32 0", dtype, lanes)
    return emit(f"shufflevector {first}, {vector} poison, <{lanes} x i32> zeroinitializer", dtype, lanes)


def _constant(x: Any, dtype: DType, lanes: int) -> Value:
    if not dtype.is_float and isinstance(x, int) and not -(2**63) <= x < 2**63:
        raise Unsupported(f"{x:#x} is too large for compiled integers; use a 32-bit hash")
    literal = dtype.literal(x)
    return Value(literal if lanes == 1 else f"splat ({dtype.llvm} {literal})", dtype, lanes)


def _cast(x: Value, dtype: DType) -> Value:
    source = x.dtype
    if dtype is BOOL:
        return _compare(x, 0, "ne")
    if dtype.is_float and x.as_float is not None:
        return convert(x.as_float, dtype)
    if ADDRESS in (source, dtype):
        opcode = "ptrtoint" if source is ADDRESS else "inttoptr"
    elif source.is_float:
        opcode = ("fpext" if dtype is F64 else "fptrunc") if dtype.is_float else "fptosi" if dtype.signed else "fptoui"
    elif dtype.is_float:
        opcode = "sitofp" if source.signed else "uitofp"
    elif source.bits == dtype.bits:
        return Value(x.name, dtype, x.lanes)
    else:
        opcode = "trunc" if dtype.bits < source.bits else "sext" if source.signed else "zext"
    result = emit(f"{opcode} {x} to {dtype.spelled(x.lanes)}", dtype, x.lanes)
    # Out of range is poison to LLVM, and inactive lanes hold anything.
    return emit(f"freeze {result}", dtype, x.lanes) if opcode.startswith("fpto") else result


def reinterpret(x: Value, dtype: DType) -> Value:
    return emit(f"bitcast {x} to {dtype.spelled(x.lanes)}", dtype, x.lanes)


def select(condition: Any, a: Any, b: Any) -> Any:
    if not isinstance(condition, Value):
        return a if condition else b
    dtype, lanes = common(a, b)
    lanes = max(lanes, condition.lanes)
    result = emit(f"select {condition}, {convert(a, dtype, lanes)}, {convert(b, dtype, lanes)}", dtype, lanes)
    result.bounds = None if dtype.is_float else joint_bounds(a, b)
    return result


def joint_bounds(*integers: Any) -> tuple[int, int] | None:
    """Return the bounds of a value that is one of these, if each has its own."""
    ends: list[int] = []
    for x in integers:
        if not (own := x.bounds if isinstance(x, Value) else (int(x), int(x))):
            return None
        ends += own
    return min(ends), max(ends)


def negate(condition: Any) -> Any:
    return condition ^ True


def any_lane(condition: Any) -> Any:
    if not isinstance(condition, Value) or condition.lanes == 1:
        return condition
    return call_llvm(f"llvm.vector.reduce.or.{BOOL.suffix(condition.lanes)}", BOOL, 1, condition)


def call_llvm(name: str, dtype: DType, lanes: int, *arguments: Value) -> Value:
    result = dtype.spelled(lanes)
    kinds = ", ".join(argument.dtype.spelled(argument.lanes) for argument in arguments)
    emitter().preamble.setdefault(name, f"declare {result} @{name}({kinds})")
    return emit(f"call {result} @{name}({', '.join(map(str, arguments))})", dtype, lanes)


def intrinsic(name: str, *arguments: Any) -> Value:
    """Emit a call to one of LLVM's floating-point intrinsics."""
    dtype, lanes = common(*arguments, 0.0)
    return call_llvm(f"llvm.{name}.{dtype.suffix(lanes)}", dtype, lanes, *(convert(x, dtype, lanes) for x in arguments))
