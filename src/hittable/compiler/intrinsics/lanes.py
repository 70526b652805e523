"""These intrinsics work across SIMD lanes and on bits, for the engine's own kernels."""

from typing import Any

from hittable.compiler.codegen.dtypes import BOOL, F32, F64, I32, I64, U32
from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.structures import map_leaves, staged, zip_leaves
from hittable.compiler.codegen.values import (
    Value,
    binary,
    call_llvm,
    common,
    convert,
    emit,
    intrinsic,
    reinterpret,
    select,
)
from hittable.compiler.intrinsics import shuffles


@staged
def width() -> int:
    return emitter().width


@staged
def lane_numbers(lanes: int) -> Any:
    return Value(f"<{', '.join(f'i32 {k}' for k in range(lanes))}>", I32, lanes) if lanes > 1 else 0


@staged
def spread(number: Any, lanes: int) -> Any:
    return convert(number, common(number)[0], lanes)


@staged
def where(condition: Any, a: Any, b: Any) -> Any:
    """Select `a if condition else b` in each SIMD lane, with no branch."""
    return zip_leaves(lambda x, y: select(condition, x, y), a, b)


@staged
def bits(condition: Any) -> Any:
    """Return an int with a bit set for each SIMD lane in which `condition` holds."""
    packed = emitter().assign(f"bitcast {condition} to i{condition.lanes}")
    return emit(f"zext i{condition.lanes} {packed} to i32", I32, 1)


@staged
def active_bits(condition: Any) -> Any:
    """Return the `bits` of `condition`, without the lanes that an enclosing `if` has switched off."""
    return bits(convert(emitter().mask & condition, BOOL, emitter().width))


@staged
def lowest_bit(number: Any) -> Any:
    return call_llvm("llvm.cttz.i32", I32, 1, number, convert(True, BOOL))


@staged
def count_bits(number: Any) -> Any:
    return call_llvm("llvm.ctpop.i32", I32, 1, number)


@staged
def reverse_bits(number: Any) -> Any:
    return call_llvm(f"llvm.bitreverse.{U32.suffix(number.lanes)}", U32, number.lanes, number)


@staged
def lane(values: Any, index: Any) -> Any:
    def pick(x: Any) -> Any:
        return emit(f"extractelement {x}, {convert(index, I32)}", x.dtype, 1) if getattr(x, "lanes", 1) > 1 else x

    return map_leaves(pick, values)


@staged
def shuffle(values: Any, order: tuple[int, ...], more: Any = None) -> Any:
    """Return the lanes that `order` names. Those of `more` are numbered after those of `values`."""
    picks = f"<{len(order)} x i32> <{', '.join(f'i32 {k}' for k in order)}>"
    return emit(f"shufflevector {values}, {values if more is None else more}, {picks}", values.dtype, len(order))


@staged
def least(values: Any) -> Any:
    """Return the minimum over all SIMD lanes."""
    for step in (1 << k for k in range(values.lanes.bit_length() - 1)):
        other = shuffle(values, tuple(k ^ step for k in range(values.lanes)))
        values = select(other < values, other, values)
    return lane(values, 0)


@staged
def greatest(values: Any) -> Any:
    return -least(-values)


permute = staged(shuffles.permuted)


@staged
def mul_add(a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c`, as a fused multiply-add where the target has one."""
    return intrinsic("fmuladd", a, b, c)


@staged
def exact_product(a: Any, b: Any) -> Any:
    """Return `a * b`, rounded by itself and never fused into a sum."""
    return binary("fmul", a, b, *common(a, b, 0.0))


@staged
def i32(number: Any) -> Any:
    return convert(number, I32)


@staged
def i64(number: Any) -> Any:
    return convert(number, I64)


@staged
def u32(number: Any) -> Any:
    return convert(number, U32)


@staged
def f32(numbers: Any) -> Any:
    return map_leaves(lambda x: convert(x, F32), numbers)


@staged
def f64(numbers: Any) -> Any:
    return map_leaves(lambda x: convert(x, F64), numbers)


@staged
def bits_as_int(number: Any) -> Any:
    return reinterpret(convert(number, F32), I32)


@staged
def bits_as_float(number: Any) -> Any:
    return reinterpret(convert(number, I32), F32)
