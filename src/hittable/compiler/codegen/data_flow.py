"""Data-flow analysis of the IR that has been emitted so far."""

import re
from collections import defaultdict
from typing import Any

from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.structures import leaves, staged
from hittable.compiler.codegen.values import Value

_NAME = re.compile(r"%v\d+")
_GATHER = re.compile(r"@(llvm\.masked|gathered|transposed)")
_MEMORY = "memory"


@staged
def varies_with(results: Any, inputs: Any) -> bool:
    """Whether the inputs may reach the results other than through a comparison, which only chooses between values."""
    users = defaultdict(list)
    for line in (line for block in emitter().blocks for line in (*block.phis, *block.lines)):
        target, _, instruction = line.partition(" = ") if line.startswith("%") else (_MEMORY, "", line)
        if not instruction.startswith(("fcmp", "icmp")):
            reads_memory = instruction.startswith("load") or _GATHER.search(instruction) is not None
            for operand in _NAME.findall(instruction) + [_MEMORY] * reads_memory:
                users[operand].append(target)
    reached, pending = set(), [value.name for value in leaves(inputs)]
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += users[name]
    return any(isinstance(value, Value) and value.name in reached for value in leaves(results))
