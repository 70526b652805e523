"""Flattening nested CSG into one postfix expression, since recursive traversal would take exponential time."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from hittable.scene.contents import Contents, Model, placed, single, together

MOST_OPERANDS = 256
_MOST_EXPANDED = 4
"""More CSG solids than this side by side stay whole, in a BVH that skips most of them."""


class CsgOp(enum.IntEnum):
    """A step of a postfix expression. OPERAND pushes the next operand."""

    OPERAND = 0
    UNION = 1
    INTERSECTION = 2
    DIFFERENCE = 3


@dataclass(eq=False)
class CsgExpression(Model):
    """A CSG solid. Each operand is the union of its contents, whose inner faces change nothing."""

    operands: list[Contents]
    steps: list[CsgOp]


def csg_contents(operation: CsgOp, operands: Sequence[Contents]) -> Contents:
    if operation is CsgOp.UNION:
        operands = [together(operands)]
    elif operation is CsgOp.DIFFERENCE:
        operands = [operands[0], together(operands[1:])]
    result = _expanded(operands[0])
    for operand in operands[1:]:
        result = _joined(operation, result, _expanded(operand))
    return single(result)


def _whole(contents: Contents) -> CsgExpression:
    return CsgExpression([], [contents], [CsgOp.OPERAND])


def _joined(operation: CsgOp, *pair: CsgExpression) -> CsgExpression:
    smaller, larger = sorted(pair, key=lambda side: len(side.operands))
    if len(smaller.operands) + len(larger.operands) > MOST_OPERANDS:
        pair = tuple(_whole(single(side)) if len(side.operands) > MOST_OPERANDS // 2 else side for side in pair)
    return CsgExpression([], pair[0].operands + pair[1].operands, [*pair[0].steps, *pair[1].steps, operation])


def _expanded(contents: Contents) -> CsgExpression:
    """Return the union of the contents, with the expressions among them inlined."""
    inner = {model: copies for model, copies in contents.copies.items() if isinstance(model, CsgExpression)}
    if not 0 < sum(map(len, inner.values())) <= _MOST_EXPANDED:
        return _whole(contents)
    rest = Contents(contents.members, {model: x for model, x in contents.copies.items() if model not in inner})
    result, *others = [
        CsgExpression([], [placed(operand, copies[k : k + 1]) for operand in model.operands], model.steps)
        for model, copies in inner.items()
        for k in range(len(copies))
    ]
    for other in [*others, _whole(rest)] if rest.members or rest.copies else others:
        result = _joined(CsgOp.UNION, result, other)
    return result
