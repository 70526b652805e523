"""Rewriting optimised LLVM IR for a CPU without mask registers, so that a varying bool is 0 or -1 in 32 bits a lane.

That is how such a CPU compares and blends. Left to itself, LLVM packs bools into bytes to combine them or to carry
them between blocks, and unpacks them for each blend, which can double the latency of a shape's intersection test.
"""

import re

_UNNAMED = re.compile(r"%(?=\d)")
_NAME = r"%[-\w.$]+"
_DEFINITION = re.compile(rf"  ({_NAME}) = (\w+) (.*)")
_MASK = r"<(?P<lanes>\d+) x i1>"
_OPERAND = rf"{_NAME}|\w+ \(i1 \w+\)|<i1 [^>]*>|\w+"
_PATTERNS = {
    **dict.fromkeys(("and", "or", "xor"), re.compile(rf"(?:disjoint )?{_MASK} (?P<a>{_OPERAND}), (?P<b>{_OPERAND})")),
    "select": re.compile(
        rf"(?P<test>i1|<[^>]*>) (?P<c>{_OPERAND}), {_MASK} (?P<a>{_OPERAND}), <[^>]*> (?P<b>{_OPERAND})"
    ),
    "phi": re.compile(rf"{_MASK} (?P<incoming>.*)"),
    "freeze": re.compile(rf"{_MASK} (?P<a>{_OPERAND})"),
    "insertelement": re.compile(rf"{_MASK} poison, i1 (?P<a>{_NAME}), i\d+ 0$"),
    "shufflevector": re.compile(rf"{_MASK} (?P<a>{_NAME}), <[^>]*> poison, <(?P=lanes) x i32> zeroinitializer"),
    "bitcast": re.compile(rf"<(?P<lanes>16) x i1> (?P<a>{_NAME}) to i16"),
}
"""These match the instructions that are rewritten, by their opcodes."""

_INCOMING = re.compile(rf"(?<=\[ )(?:{_OPERAND})(?=, )")
_FENCE = "<{0} x float> @llvm.arithmetic.fence.v{0}f32(<{0} x float>{1})"


def _named(line: str) -> str:
    """Name the values and the label that have only numbers, since those would have to stay in order."""
    line = _UNNAMED.sub("%u", line)
    return f"u{line}" if line[:1].isdigit() else line


def with_wide_masks(text: str) -> str:
    """Do logic and phis on a wide copy `%m.wide` of each mask `%m`, and make their results the signs of such copies."""
    lines, after_phis = list[tuple[str, str]](), list[tuple[str, str]]()
    wanted = dict[str, str]()
    for line in text.splitlines():
        if not line.startswith("@"):  # a constant's bytes may look like anything
            line = _named(line)
        name, opcode, rest = definition.groups() if (definition := _DEFINITION.match(line)) else ("", "", "")
        if opcode != "phi":
            lines += after_phis
            after_phis.clear()
        if opcode not in _PATTERNS or not (found := _PATTERNS[opcode].match(rest)):
            lines.append((name, line))
        elif opcode == "bitcast":
            wanted[found["a"]] = found["lanes"]
            lines += [("", each) for each in _packing(name, found["a"])]
        else:
            lines += [("", each) for each in _wide_instructions(name, opcode, found, wanted)]
            sign = f"  {name} = icmp slt <{found['lanes']} x i32> {name}.wide, zeroinitializer"
            (after_phis if opcode == "phi" else lines).append(("", sign))
    result = []
    for name, line in lines:
        result += [line, *(_widening(name, wanted[name]) if name in wanted else ())]
    return "\n".join([*result, *("declare " + _FENCE.format(lanes, "") for lanes in sorted(set(wanted.values())))])


def _wide_instructions(name: str, opcode: str, found: re.Match[str], wanted: dict[str, str]) -> list[str]:
    """Define a mask's wide copy from those of its operands, and add their numbers of lanes to `wanted`."""
    vector = f"<{found['lanes']} x i32>"

    def wide(operand: str) -> str:
        if not operand.startswith("%"):
            return operand.replace("i1 true", "i32 -1").replace("i1 false", "i32 0").replace("i1 ", "i32 ")
        wanted[operand] = found["lanes"]
        return f"{operand}.wide"

    if opcode == "insertelement":
        first = f"  {name}.first = sext i1 {found['a']} to i32"
        return [first, f"  {name}.wide = insertelement {vector} poison, i32 {name}.first, i64 0"]
    if opcode == "phi":
        instruction = f"phi {vector} {_INCOMING.sub(lambda value: wide(value[0]), found['incoming'])}"
    elif opcode == "shufflevector":
        instruction = f"shufflevector {vector} {wide(found['a'])}, {vector} poison, {vector} zeroinitializer"
    elif opcode == "freeze":
        instruction = f"freeze {vector} {wide(found['a'])}"
    elif opcode != "select":
        instruction = f"{opcode} {vector} {wide(found['a'])}, {wide(found['b'])}"
    elif found["test"] != "i1" and found["b"] == "zeroinitializer":
        instruction = f"and {vector} {wide(found['c'])}, {wide(found['a'])}"
    elif found["test"] != "i1" and found["a"] == "splat (i1 true)":
        instruction = f"or {vector} {wide(found['c'])}, {wide(found['b'])}"
    else:
        instruction = f"select {found['test']} {found['c']}, {vector} {wide(found['a'])}, {vector} {wide(found['b'])}"
    return [f"  {name}.wide = {instruction}"]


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
