"""Rewriting optimised LLVM IR for a CPU without mask registers, so that a varying bool is 0 or -1 in 32 bits a lane.

That is how such a CPU compares and blends. Left to itself, LLVM packs bools into bytes to combine them or to carry
them between blocks, and unpacks them for each blend, which can double the latency of a shape's intersection test.
"""

import re

_UNNAMED = re.compile(r"(?<=%)(?=\d)|^(?=\d+:)")
_DEFINITION = re.compile(r"  (%\S+) = (?:tail )?(\w+) (.*)")
_MASK = r"<(\d+) x i1>"
_OPERAND = r"(%[-\w.]+|\w+ \(i1 \w+\)|<i1 [^>]*>|\w+)"
_LOGIC = re.compile(rf"(?:disjoint )?{_MASK} {_OPERAND}, {_OPERAND}")
_SELECT = re.compile(rf"(?:i1|<\d+ x i1>) {_OPERAND}, {_MASK} {_OPERAND}, <\d+ x i1> {_OPERAND}")
_INCOMING = re.compile(rf"\[ {_OPERAND}, ")
_FIRST_LANE = re.compile(rf"{_MASK} poison, i1 (%[\w.]+), i\d+ 0")
_SPLAT = re.compile(rf"{_MASK} (%[\w.]+), <\d+ x i1> poison, <\d+ x i32> zeroinitializer")
_PACKING = re.compile(r"<16 x i1> (%[\w.]+) to i16")
_LANES = {
    "cmp": re.compile(r"(?:\w+ )+<(\d+) x"),
    "shufflevector": re.compile(r"<\d+ x i1> .*, <(\d+) x i32>"),
    "cast": re.compile(rf".* to {_MASK}"),
    "other": re.compile(rf"(?:\w+ )*{_MASK}"),
}
"""These find the number of lanes in an instruction that gives a mask, by its kind."""

_FENCE = "<{0} x float> @llvm.arithmetic.fence.v{0}f32(<{0} x float>{1})"


def with_wide_masks(text: str) -> str:
    """Give each mask `%m` a wide copy `%m.wide`. Logic and phis work on those, and `%m` is then their sign."""
    lines, after_phis, lane_counts = list[str](), list[str](), set[str]()
    for line in text.splitlines():
        if not line.startswith("@"):  # a constant's bytes may look like anything
            line = _UNNAMED.sub("u", line)  # values without names must stay in order
        found = _DEFINITION.match(line)
        name, opcode, rest = found.groups() if found else ("", "", "")
        if opcode != "phi":
            lines += after_phis
            after_phis.clear()
        if opcode == "bitcast" and (packed := _PACKING.fullmatch(rest)):
            lines += _packing(name, packed[1])
        elif opcode == "insertelement" and (splat := _FIRST_LANE.fullmatch(rest)):
            first = f"  {name}.wide = insertelement <{splat[1]} x i32> poison, i32 {name}.first, i64 0"
            lines += [line, f"  {name}.first = sext i1 {splat[2]} to i32", first]
        elif not (lanes := _lanes_of(opcode, rest)):
            lines.append(line)
        elif wide := _wide_instruction(opcode, rest, lanes):
            lines.append(f"  {name}.wide = {wide}")
            sign = f"  {name} = icmp slt <{lanes} x i32> {name}.wide, zeroinitializer"
            (after_phis if opcode == "phi" else lines).append(sign)
        else:
            lines += [line, *_widening(name, lanes)]
            lane_counts.add(lanes)
    return "\n".join([*lines, *("declare " + _FENCE.format(lanes, "") for lanes in sorted(lane_counts))])


def _lanes_of(opcode: str, rest: str) -> str | None:
    """Return the number of lanes in an instruction's result, if that is a mask."""
    if opcode == "select":
        found = _SELECT.match(rest)
        return found and found[2]
    if opcode in ("", "extractelement"):
        return None
    kind = "cmp" if opcode.endswith("cmp") else "cast" if " to " in rest else opcode
    found = _LANES.get(kind, _LANES["other"]).match(rest)
    return found and found[1]


def _wide(operand: str) -> str:
    if operand.startswith("%"):
        return f"{operand}.wide"
    return operand.replace("i1 true", "i32 -1").replace("i1 false", "i32 0").replace("i1 ", "i32 ")


def _wide_instruction(opcode: str, rest: str, lanes: str) -> str | None:
    """Return the instruction that gives a mask's wide copy from those of its operands, if there is one."""
    vector = f"<{lanes} x i32>"
    if opcode == "phi":
        return f"phi {vector} " + _INCOMING.sub(lambda found: f"[ {_wide(found[1])}, ", rest[rest.index("[") :])
    if opcode == "shufflevector" and (found := _SPLAT.fullmatch(rest)) and found[1] == lanes:
        return f"shufflevector {vector} {_wide(found[2])}, {vector} poison, {vector} zeroinitializer"
    if opcode == "freeze":
        return f"freeze {vector} {_wide(rest.partition('> ')[2])}"
    if opcode in ("and", "or", "xor") and (found := _LOGIC.match(rest)):
        return f"{opcode} {vector} {_wide(found[2])}, {_wide(found[3])}"
    if opcode == "select" and (found := _SELECT.match(rest)):
        condition, a, b = map(_wide, found.group(1, 3, 4))
        if rest.startswith("<") and (b == "zeroinitializer" or a == "splat (i32 -1)"):
            return f"and {vector} {condition}, {a}" if b == "zeroinitializer" else f"or {vector} {condition}, {b}"
        return f"select {rest[: found.end(1)]}, {vector} {a}, {vector} {b}"
    return None


def _packing(name: str, mask: str) -> list[str]:
    """Pack a mask into 16 bits from the signs of each of its two registers, which takes no shuffle."""
    lines = []
    for half, first in ((f"{name}.low", 0), (f"{name}.high", 8)):
        picks = ", ".join(f"i32 {first + k}" for k in range(8))
        lines += [
            f"  {half}.lanes = shufflevector <16 x i32> {mask}.wide, <16 x i32> poison, <8 x i32> <{picks}>",
            f"  {half}.signs = icmp slt <8 x i32> {half}.lanes, zeroinitializer",
            f"  {half}.byte = bitcast <8 x i1> {half}.signs to i8",
            f"  {half} = zext i8 {half}.byte to i16",
        ]
    return [*lines, f"  {name}.shifted = shl i16 {name}.high, 8", f"  {name} = or i16 {name}.shifted, {name}.low"]


def _widening(name: str, lanes: str) -> list[str]:
    """Sign-extend a mask behind a fence, which is no instruction but keeps LLVM from narrowing it again."""
    integers, floats = f"<{lanes} x i32>", f"<{lanes} x float>"
    return [
        f"  {name}.extended = sext <{lanes} x i1> {name} to {integers}",
        f"  {name}.float = bitcast {integers} {name}.extended to {floats}",
        f"  {name}.fenced = call " + _FENCE.format(lanes, f" {name}.float"),
        f"  {name}.wide = bitcast {floats} {name}.fenced to {integers}",
    ]
