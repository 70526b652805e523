"""The material that a CSG operand without one takes from the solid that it cuts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hittable.geometry.composite import Composite
from hittable.geometry.hittable import Hittable
from hittable.materials.material import Material


class _Summary(NamedTuple):
    """What a hittable's shapes and meshes have before anything around it gives them a material.

    first: the material of the first of them.
    lacks_material: whether any may have none.
    has_vertex_colors: whether any of those shows its vertex colours instead.
    """

    first: Material | None
    lacks_material: bool
    has_vertex_colors: bool


class CutMaterials:
    """Finds the materials that operands inherit. It looks at each hittable once, so no group may change meanwhile."""

    def __init__(self) -> None:
        self._summaries: dict[int, _Summary | None] = {}

    def of(self, node: Hittable) -> Sequence[Material | None]:
        """Return the material that each child of a hittable gets for its parts that have none, or None."""
        if not isinstance(node, Composite) or not node._cut_count or node.material is not None:
            return [None] * len(node._children())
        summaries = list(map(self._summary, node._children()))
        source, material = _cut_solid(node, summaries)
        return [
            material._first_row()
            if material is not None and k != source and x and x.lacks_material and not x.has_vertex_colors
            else None
            for k, x in enumerate(summaries)
        ]

    def _summary(self, root: Hittable) -> _Summary | None:
        """Summarise a hittable, or return None if it is empty. A script may nest too deeply for recursion."""
        known, pending = self._summaries, [root]
        while pending:
            if id(node := pending.pop()) in known:
                continue
            if unknown := [child for child in node._children() if id(child) not in known]:
                pending += [node, *unknown]
            elif isinstance(node, Composite):
                known[id(node)] = _of_composite(node, [known[id(child)] for child in node._children()])
            else:
                known[id(node)] = _of_leaf(node)
        return known[id(root)]


def _cut_solid(node: Composite, summaries: Sequence[_Summary | None]) -> tuple[int, Material | None]:
    """Return the index of the child whose material the others take, and that material."""
    candidates = enumerate(summaries[: node._cut_count])
    return next(((k, x.first) for k, x in candidates if x and x.first is not None), (0, None))


def _of_leaf(leaf: Any) -> _Summary | None:
    if leaf.material is None:
        return _Summary(None, True, leaf._has_vertex_colors)
    return None if leaf.material._rows == 0 else _Summary(leaf.material, False, False)


def _of_composite(node: Composite, summaries: Sequence[_Summary | None]) -> _Summary | None:
    if not (filled := [x for x in summaries if x]):
        return None
    if node.material is not None:
        return _Summary(node.material if node.override or filled[0].first is None else filled[0].first, False, False)
    first = _cut_solid(node, summaries)[1] if node._cut_count else filled[0].first
    return _Summary(first, any(x.lacks_material for x in filled), any(x.has_vertex_colors for x in filled))
