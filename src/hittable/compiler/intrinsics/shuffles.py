"""Shuffles move values between SIMD lanes. Each is a small LLVM function, written once for a module and inlined."""

from hittable.compiler.codegen.dtypes import ADDRESS, F32, DType
from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.values import Value, emit


def zeros(size: int) -> Value:
    """Return the address of at least `size` + 16 zero bytes, for inactive lanes to load."""
    size = 1 << max(size + 16, 256).bit_length()
    name = f"@zeros{size}"
    emitter().preamble[name] = f"{name} = internal constant [{size} x i8] zeroinitializer, align 16"
    return Value(name, ADDRESS, 1)


def set_bits_first() -> Value:
    """Return the address of 256 rows of eight bytes. A row lists the bits of its number that are set, then the rest."""
    if (name := "@set_bits_first") not in emitter().preamble:
        data = bytes(bit for row in range(256) for bit in sorted(range(8), key=lambda bit: ~row >> bit & 1)).hex("\\")
        emitter().preamble[name] = f'{name} = internal constant [2048 x i8] c"\\{data}", align 64'
    return Value(name, ADDRESS, 1)


def gathered(addresses: Value, dtype: DType) -> Value:
    """Load one number from each lane's address, with plain loads and no branch."""
    out, lanes, vector = emitter(), addresses.lanes, dtype.spelled(addresses.lanes)
    name = f"@gathered.{dtype.suffix(lanes)}"
    if name not in out.preamble:
        lines = [f"define internal {vector} {name}(<{lanes} x ptr> %from) alwaysinline memory(read) {{"]
        for k in range(lanes):
            lines += [
                f"%a{k} = extractelement <{lanes} x ptr> %from, i32 {k}",
                f"%x{k} = load {dtype.llvm}, ptr %a{k}, align 1",
                f"%r{k} = insertelement {vector} {f'%r{k - 1}' if k else 'poison'}, {dtype.llvm} %x{k}, i32 {k}",
            ]
        out.preamble[name] = "\n  ".join([*lines, f"ret {vector} %r{lanes - 1}\n}}"])
    out.cost += 2 * lanes
    return emit(f"call {vector} {name}({addresses})", dtype, lanes)


def transposed(addresses: Value, start: int, count: int = 4) -> list[Value]:
    """Load up to four float32 words from byte `start` past each lane's address, and return a vector for each word."""
    out, lanes = emitter(), addresses.lanes
    name, result = f"@transposed{lanes}.{count}", f"[4 x {F32.spelled(lanes)}]"
    if name not in out.preamble:
        out.preamble[name] = _transposition(name, result, lanes, count)
    out.cost += 2 * lanes
    columns = out.assign(f"call {result} {name}({addresses}, i64 {start})")
    return [emit(f"extractvalue {result} {columns}, {k}", F32, lanes) for k in range(count)]


def _transposition(name: str, result: str, lanes: int, count: int) -> str:
    lines = [f"define internal {result} {name}(<{lanes} x ptr> %from, i64 %start) alwaysinline memory(read) {{"]

    def step(instruction: str) -> str:
        lines.append(f"%t{len(lines)} = {instruction}")
        return f"%t{len(lines) - 1}"

    def shuffle(a: str, b: str, size: int, picks: list[int]) -> str:
        order = ", ".join(f"i32 {pick}" for pick in picks)
        return step(f"shufflevector <{size} x float> {a}, <{size} x float> {b}, <{len(picks)} x i32> <{order}>")

    def row(lane: int) -> str:
        base = step(f"extractelement <{lanes} x ptr> %from, i32 {lane}")
        words = step(f"load <{count} x float>, ptr {step(f'getelementptr i8, ptr {base}, i64 %start')}, align 4")
        return words if count == 4 else shuffle(words, "poison", count, [min(k, count) for k in range(4)])

    def rows(members: range) -> str:
        if len(members) == 1:
            return row(members[0])
        half = len(members) // 2
        return shuffle(rows(members[:half]), rows(members[half:]), 4 * half, list(range(8 * half)))

    def in_each_quarter(a: str, b: str, picks: tuple[int, ...]) -> str:
        return shuffle(a, b, lanes, [q + pick % 4 + pick // 4 * lanes for q in range(0, lanes, 4) for pick in picks])

    a, b, c, d = (rows(range(k, lanes, 4)) for k in range(4))
    pairs = [(in_each_quarter(a, b, p), in_each_quarter(c, d, p)) for p in ((0, 4, 1, 5), (2, 6, 3, 7))]
    columns = [in_each_quarter(*pair, picks) for pair in pairs for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]
    whole = "poison"
    for k, column in enumerate(columns):
        whole = step(f"insertvalue {result} {whole}, <{lanes} x float> {column}, {k}")
    return "\n  ".join([*lines, f"ret {result} {whole}\n}}"])


def permuted(values: Value, order: Value) -> Value:
    """Return `values[order[lane]]` in each lane. LLVM turns this pattern into one instruction where there is one."""
    lanes, vector = values.lanes, values.dtype.spelled(values.lanes)
    name = f"@permuted.{values.dtype.suffix(lanes)}"
    if name not in emitter().preamble:
        lines = [f"define internal {vector} {name}({vector} %values, <{lanes} x i32> %order) alwaysinline {{"]
        for k in range(lanes):
            lines += [
                f"%i{k} = extractelement <{lanes} x i32> %order, i32 {k}",
                f"%x{k} = extractelement {vector} %values, i32 %i{k}",
                f"%r{k} = insertelement {vector} {f'%r{k - 1}' if k else 'poison'}, {values.dtype.llvm} %x{k}, i32 {k}",
            ]
        emitter().preamble[name] = "\n  ".join([*lines, f"ret {vector} %r{lanes - 1}\n}}"])
    order = emit(f"freeze {order}", order.dtype, lanes)  # or one that comes from memory is loaded a lane at a time
    return emit(f"call {vector} {name}({values}, {order})", values.dtype, lanes)
