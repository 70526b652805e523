"""A list of hittables that is hittable in turn."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hittable.errors import InvalidValueError
from hittable.fields.convert import argument
from hittable.fields.kinds import Kind
from hittable.fields.wording import brief, near_miss
from hittable.geometry.coincidence import narrowed, shown
from hittable.geometry.composite import Composite
from hittable.geometry.hittable import Hittable, checked_hittable
from hittable.geometry.keywords import checked_material, checked_name
from hittable.kernel import Hit, Ray
from hittable.materials.material import Material


class Group(Composite):
    """Hittables taken together; the closest hit wins. A group can change, and its instances see the change.

    `len` counts its members, and a loop goes over them.

    material: for the members that have none of their own.
    override: whether it replaces their own too.
    name: makes all that is in the group one object.
    """

    _members: list[Hittable]
    _may_hold_groups = True

    def __init__(
        self,
        children: Iterable[Hittable] | Hittable = (),
        *,
        material: Material | None = None,
        override: bool = False,
        name: str | None = None,
    ) -> None:
        self._set_keywords("Group", material, override, name)
        # A group is iterable too, but taking its members would lose its material and name.
        members = children if isinstance(children, Iterable) and not isinstance(children, Hittable) else [children]
        self._members = [checked_hittable("Group", "each member", member) for member in members]
        self._may_hold_groups = any(isinstance(member, Composite) for member in self._members)

    def add(self, *children: Hittable) -> None:
        """Appends hittables. The same one may be in many groups."""
        for child in children:
            if self._is_in(checked_hittable("Group.add", "each member", child)):
                raise InvalidValueError("Group.add: a group cannot be inside itself, which would make a cycle")
        self._members.extend(children)
        self._may_hold_groups |= any(isinstance(child, Composite) for child in children)

    def remove(self, child: Hittable) -> None:
        """Takes out a member; the first, if it was added more than once."""
        try:
            self._members.remove(child)
        except ValueError:
            raise InvalidValueError(f"Group.remove: {brief(child)} is not a member") from None

    def clear(self) -> None:
        """Takes out all the members."""
        self._members.clear()

    def __iter__(self) -> Iterator[Hittable]:
        return iter(tuple(self._members))  # a snapshot, so that a loop may add and remove

    def __len__(self) -> int:
        return len(self._members)

    def __copy__(self) -> "Group":
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, _members=list(self._members))
        return copy

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "material":
            value = checked_material("Group", value)
        elif name == "override":
            value = argument("Group", name, Kind.BOOL, value)
        elif name == "name":
            value = checked_name("Group", value)
        elif type(self) is Group and not name.startswith("_"):
            raise AttributeError(f"Group has no attribute {name!r}{near_miss(name, ('material', 'override', 'name'))}")
        super().__setattr__(name, value)

    def _is_in(self, root: Hittable) -> bool:
        """Whether it is `root` or inside it. It skips groups of shapes, which each of their instances would repeat."""
        pending, seen = [root], set()
        while pending:
            if (node := pending.pop()) is self:
                return True
            if id(node) not in seen and (not isinstance(node, Group) or node._may_hold_groups):
                seen.add(id(node))
                pending += node._children()
        return False

    def _hit(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:
        hits = []
        for member in self._members:
            if hit := member._hit(ray, t_min, t_max):
                hits.append(hit)
                t_max = narrowed(t_max, hit.t)
        closest = shown(ray, hits)
        return closest and self._apply_material(closest)

    def _children(self) -> Sequence[Hittable]:
        return self._members


def as_world(owner: str, role: str, value: Any) -> Hittable:
    """Returns a hittable, a group of an iterable's hittables, or a scene's world."""
    if isinstance(getattr(value, "world", None), Hittable):
        return value.world  # type: ignore[no-any-return]
    if isinstance(value, Iterable) and not isinstance(value, Hittable | str | bytes):
        return Group([checked_hittable(owner, f"each item of {role}", item) for item in value])
    return checked_hittable(owner, role, value)
