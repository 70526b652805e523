"""Shuffles move values between SIMD lanes. Each is a small LLVM function, written once for a module and inlined."""

from collections.abc import Callable, Sequence

from hittable.compiler.codegen.dtypes import ADDRESS, F32, U8, DType
from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.values import Value, call_llvm, emit


def zeros(size: int) -> Value:
    """Return the address of at least `size` + 16 zero bytes, for inactive lanes to load."""
    size = 1 << max(size + 16, 256).bit_length()
    name = f"@zeros{size}"
    emitter().preamble[name] = f"{name} = internal constant [{size} x i8] zeroinitializer, align 16"
    return Value(name, ADDRESS, 1)


def bit_orders() -> Value:
    """Return the address of 256 rows of eight bytes. A row lists the bits of its number that are set, then the rest."""
    if (name := "@bit_orders") not in emitter().preamble:
        data = bytes(bit for row in range(256) for bit in sorted(range(8), key=lambda bit: ~row >> bit & 1)).hex("\\")
        emitter().preamble[name] = f'{name} = internal constant [2048 x i8] c"\\{data}", align 64'
    return Value(name, ADDRESS, 1)


class _Function:
    """The text of a function that is being written, for vectors of so many lanes."""

    def __init__(self, head: str, lanes: int) -> None:
        self.lanes, self._lines = lanes, [f"define internal {head} alwaysinline {{"]

    def step(self, instruction: str) -> str:
        self._lines.append(f"%t{len(self._lines)} = {instruction}")
        return f"%t{len(self._lines) - 1}"

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)

    def lane(self, element: str, vector: str, k: int | str) -> str:
        return self.step(f"extractelement <{self.lanes} x {element}> {vector}, i32 {k}")

    def address(self, k: int) -> str:
        """Return the address that is %start bytes past lane k's in %addresses."""
        return self.step(f"getelementptr i8, ptr {self.lane('ptr', '%addresses', k)}, i64 %start")

    def shuffle(self, a: str, b: str, size: int, picks: Sequence[int]) -> str:
        order = ", ".join(f"i32 {pick}" for pick in picks)
        return self.step(f"shufflevector <{size} x float> {a}, <{size} x float> {b}, <{len(picks)} x i32> <{order}>")

    def transposed(self, a: str, b: str, c: str, d: str) -> list[str]:
        """Transpose each of the 4 by 4 blocks that four vectors make."""
        lanes = self.lanes

        def mixed(first: str, second: str, picks: tuple[int, ...]) -> str:
            order = [block + pick % 4 + pick // 4 * lanes for block in range(0, lanes, 4) for pick in picks]
            return self.shuffle(first, second, lanes, order)

        pairs = [(mixed(a, b, picks), mixed(c, d, picks)) for picks in ((0, 4, 1, 5), (2, 6, 3, 7))]
        return [mixed(*pair, picks) for pair in pairs for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]

    def returning(self, result: str) -> str:
        return "\n  ".join([*self._lines, f"ret {result}\n}}"])


def _lane_by_lane(
    name: str, dtype: DType, lanes: int, arguments: dict[str, Value], number: Callable[[_Function, int], str]
) -> Value:
    """Call the function whose result has `number(function, k)` in lane k."""
    vector, name = dtype.spelled(lanes), f"@{name}.{dtype.suffix(lanes)}"
    if name not in emitter().preamble:
        parameters = ", ".join(f"{x.dtype.spelled(x.lanes)} %{key}" for key, x in arguments.items())
        function, result = _Function(f"{vector} {name}({parameters})", lanes), "poison"
        for k in range(lanes):
            result = function.step(f"insertelement {vector} {result}, {dtype.llvm} {number(function, k)}, i32 {k}")
        emitter().preamble[name] = function.returning(f"{vector} {result}")
    return emit(f"call {vector} {name}({', '.join(map(str, arguments.values()))})", dtype, lanes)


def permuted(values: Value, order: Value) -> Value:
    """Return `values[order[lane]]` in each lane. LLVM turns this pattern into one instruction where there is one."""
    if emitter().width > values.lanes == 8 and values.dtype.bits == 32:  # AVX2: naming the instruction compiles sooner
        name = "llvm.x86.avx2.permps" if values.dtype.is_float else "llvm.x86.avx2.permd"
        return call_llvm(name, values.dtype, 8, values, order)
    if emitter().has_neon and values.lanes == 8 and values.dtype.bits == 32:
        return _looked_up(values, order)

    def number(function: _Function, k: int) -> str:
        return function.lane(values.dtype.llvm, "%values", function.lane("i32", "%order", k))

    order = emit(f"freeze {order}", order.dtype, order.lanes)  # or one from memory is loaded a lane at a time
    return _lane_by_lane("permuted", values.dtype, values.lanes, {"values": values, "order": order}, number)


def _looked_up(values: Value, order: Value) -> Value:
    """Permute two NEON registers with a table lookup of bytes for each. LLVM would move each lane through memory."""

    def halves(words: Value) -> list[Value]:
        whole = emit(f"bitcast {words} to <32 x i8>", U8, 32)
        return [_bytes(whole, whole, range(first, first + 16)) for first in (0, 16)]

    table, offsets = halves(values), halves(order * 0x04040404 + 0x03020100)
    low, high = (call_llvm("llvm.aarch64.neon.tbl2.v16i8", U8, 16, *table, half) for half in offsets)
    return emit(f"bitcast {_bytes(low, high, range(32))} to {values.dtype.spelled(8)}", values.dtype, 8)


def _bytes(a: Value, b: Value, picks: range) -> Value:
    return emit(
        f"shufflevector {a}, {b}, <{len(picks)} x i32> <{', '.join(f'i32 {k}' for k in picks)}>", U8, len(picks)
    )


def indexed(base: Value, index: Value, step: int) -> Value:
    """Return `base + index * step`, worked out in scalar registers, where loads need it."""

    def number(function: _Function, k: int) -> str:
        return function.step(f"getelementptr [{step} x i8], ptr %base, i32 {function.lane('i32', '%index', k)}")

    return _lane_by_lane(f"indexed{step}", ADDRESS, index.lanes, {"base": base, "index": index}, number)


def gathered(addresses: Value, dtype: DType) -> Value:
    """Load one number from each lane's address, with plain loads and no branch."""

    def number(function: _Function, k: int) -> str:
        return function.step(f"load {dtype.llvm}, ptr {function.lane('ptr', '%addresses', k)}, align 1")

    emitter().cost += 2 * addresses.lanes
    return _lane_by_lane("gathered", dtype, addresses.lanes, {"addresses": addresses}, number)


def transposed(addresses: Value, start: int, count: int = 4) -> list[Value]:
    """Load up to four float32 words from byte `start` past each lane's address, and return a vector for each word."""
    out, lanes = emitter(), addresses.lanes
    name, result = f"@transposed{lanes}.{count}", f"[4 x {F32.spelled(lanes)}]"
    if name not in out.preamble:
        function = _Function(f"{result} {name}(<{lanes} x ptr> %addresses, i64 %start)", lanes)

        def rows(members: range) -> str:
            if half := len(members) // 2:
                return function.shuffle(rows(members[:half]), rows(members[half:]), 4 * half, range(8 * half))
            words = function.step(f"load <{count} x float>, ptr {function.address(members[0])}, align 4")
            return words if count == 4 else function.shuffle(words, "poison", count, [min(k, count) for k in range(4)])

        whole = "poison"
        for k, column in enumerate(function.transposed(*(rows(range(k, lanes, 4)) for k in range(4)))):
            whole = function.step(f"insertvalue {result} {whole}, <{lanes} x float> {column}, {k}")
        out.preamble[name] = function.returning(f"{result} {whole}")
    out.cost += 2 * lanes
    columns = out.assign(f"call {result} {name}({addresses}, i64 {start})")
    return [emit(f"extractvalue {result} {columns}, {k}", F32, lanes) for k in range(count)]


def store_transposed(addresses: Value, start: int, words: list[Value]) -> None:
    """Store each lane's four float32 words from byte `start` past its address."""
    out, lanes = emitter(), addresses.lanes
    if (name := f"@store_transposed{lanes}") not in out.preamble:
        columns = ", ".join(f"<{lanes} x float> %{column}" for column in "abcd")
        function = _Function(f"void {name}(<{lanes} x ptr> %addresses, i64 %start, {columns})", lanes)
        blocks = function.transposed("%a", "%b", "%c", "%d")
        for k in range(lanes):
            row = function.shuffle(blocks[k % 4], "poison", lanes, range(k - k % 4, k - k % 4 + 4))
            function.do(f"store <4 x float> {row}, ptr {function.address(k)}, align 4")
        out.preamble[name] = function.returning("void")
    out.cost += 2 * lanes
    out.do(f"call void {name}({addresses}, i64 {start}, {', '.join(map(str, words))})")
