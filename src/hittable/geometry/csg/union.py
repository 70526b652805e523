"""The CSG union."""

from hittable.geometry.csg.node import CSGNode


class Union(CSGNode):
    """The solid that fills all its operands: `a | b`. Unlike a group it has no faces inside, which shows in glass.

    operands: solids. Each face keeps its operand's material.
    material: for the operands that have none of their own.
    override: whether it replaces their own too.
    name: makes the whole one object.

    An operand of any CSG solid may be a shape with `contains`, an array of them, a mesh with an inside, or a group,
    instance, CSG solid or clipped copy of solids. A group counts as the union of its members.
    """

    _may_be_empty = True
