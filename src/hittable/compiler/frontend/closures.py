"""Functions that are defined inside compiled code."""

from dataclasses import dataclass, field, replace
from types import CodeType, FunctionType
from typing import Any

from hittable.compiler.codegen.structures import Symbolic, parts_of, rebuilt


@dataclass(frozen=True, eq=False)
class Closure(Symbolic):
    """A function, lambda or comprehension, written somewhere inside `host`.

    It reads the variables of the frame `parent` as they are when it is called. `cells` holds those of frames that
    have returned.
    """

    code: CodeType
    host: FunctionType
    parent: Any
    defaults: tuple[Any, ...] = ()
    keyword_defaults: dict[str, Any] | None = None
    cells: dict[str, Any] = field(default_factory=dict)


def close_over(tree: Any, frame: Any, variables: dict[str, Any]) -> Any:
    """Give each closure in `tree` that the returning `frame` made its own copy of the frame's final `variables`."""
    if isinstance(tree, Closure) and tree.parent is frame:
        cells = {name: variables[name] for name in tree.code.co_freevars if name in variables}
        tree = replace(tree, parent=frame.parent, cells=cells | tree.cells)
    parts = parts_of(tree)
    return rebuilt(tree, [close_over(part, frame, variables) for part in parts]) if parts else tree
