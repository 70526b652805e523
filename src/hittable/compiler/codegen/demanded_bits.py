"""Finding which bits of each value can affect what a kernel does."""

import math
import re
from collections import defaultdict

from hittable.compiler.codegen.emitter import Emitter

_NAME = re.compile(r"%v\d+")
_MODULAR = {"add", "sub", "mul", "and", "or", "xor", "shl", "sext", "zext", "trunc", "phi", "select", "freeze"}
_MODULAR |= {"insertelement", "shufflevector"}
"""The instructions whose results' low bits do not depend on their operands' higher ones."""

_RIGHT_SHIFT = re.compile(r"ashr .*, (?:splat \(i\d+ )?(\d+)\)?")


def demanded_bits(out: Emitter) -> dict[str, float]:
    """Return how many of each value's lowest bits can affect the kernel: from 0, if it is dead, to infinity."""
    definitions, pending = {}, list[tuple[str, float]]()
    for line in (line for block in out.blocks for line in (*block.phis, *block.lines)):
        target, _, instruction = line.partition(" = ")
        if line.startswith("%") and not instruction.startswith(("call i32 %", "call i32 @SWITCH", "atomicrmw")):
            definitions[target] = instruction
        elif line not in out.provisional:
            pending += [(name, math.inf) for name in _NAME.findall(line)]
    demanded = defaultdict[str, float](int)
    while pending:
        name, bits = pending.pop()
        if bits > demanded[name]:
            demanded[name], instruction = bits, definitions.get(name, "")
            if instruction.partition(" ")[0] in _MODULAR:
                bits = min(bits, out.masks.get(name, bits))
            elif (shift := _RIGHT_SHIFT.fullmatch(instruction)) and int(shift[1]) < 63:  # 63 stands for any more too
                bits = bits + int(shift[1]) if bits < 64 else math.inf  # or a loop would go on adding
            else:
                bits = math.inf
            pending += [(operand, bits) for operand in _NAME.findall(instruction)]
    return demanded
