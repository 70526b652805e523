"""Geometry laid out for kernels, in parts."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hittable.accel.layouts import ENTRY, HAS_UVS, VERTEX_COLORED
from hittable.compiler.intrinsics.memory import allocated
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import Form
from hittable.errors import InvalidValueError
from hittable.fields.wording import place_of
from hittable.geometry.mesh.mesh import Mesh
from hittable.scene.contents import NONE, Member

LARGEST_COORDINATE = 1e15
"""Beyond this a box counts as unbounded, since its area would overflow a float32."""

Cached = TypeVar("Cached")
_cache: weakref.WeakKeyDictionary[Any, tuple[list[weakref.ref[Any]], object, Any]] = weakref.WeakKeyDictionary()


@dataclass(eq=False)
class Part:
    """The rows of one form of shape; or meshes, whose `form` is None and `rows` a MESH. Rows point into `memory`."""

    form: Form | None
    rows: NDArray[Any]
    entries: NDArray[Any]
    members: Sequence[Member]
    memory: Sequence[Any] = ()
    boxes: NDArray[np.float64] | None = None
    """These are the bounds of each row, unless it is of meshes or of large arrays."""

    @property
    def deforms(self) -> bool:
        """Whether it is a mesh whose vertices move while the shutter is open."""
        return self.form is None and bool(self.rows["vertex_changes"][0])

    def members_at(self, row: int) -> Sequence[Member]:
        return self.members if row == NONE else self.members[row : row + 1]

    def for_each_primitive(self, of_members: NDArray[Any]) -> NDArray[Any]:
        """Turn a value for each member into one for each face, or for each row in its place in the BVH."""
        by_number = np.repeat(of_members, [member.size for member in self.members])
        return by_number[self.rows.view(np.int32)[:, -1]] if self.form else by_number


def cached(leaves: Sequence[Any], version: object, make: Callable[[], Cached]) -> Cached:
    """Return what `make` last gave for these immutable leaves and this version. It is freed with the first leaf."""
    references, known, value = _cache.get(leaves[0], ([], None, None))
    if known != version or [id(reference()) for reference in references] != [id(leaf) for leaf in leaves]:
        value = make()
        _cache[leaves[0]] = [weakref.ref(leaf) for leaf in leaves], version, value
    return value  # type: ignore[no-any-return]


def material_of(member: Member) -> int:
    return VERTEX_COLORED if member.material == NONE and member.leaf._has_vertex_colors else member.material


def entries_of(members: Sequence[Member], for_each_row: bool) -> NDArray[Any]:
    sizes = [member.size for member in members]
    entries = np.zeros(len(members), ENTRY)
    entries["first"] = np.cumsum([0, *sizes[:-1]])
    entries["material"], entries["owner"] = [material_of(m) for m in members], [m.owner for m in members]
    entries["flags"] = [HAS_UVS * (isinstance(m.leaf, Mesh) and m.leaf.uvs is not None) for m in members]
    gapped = [
        (k, x.leaf._row_numbers) for k, x in enumerate(members) if for_each_row and x.leaf._row_numbers is not None
    ]
    if not for_each_row or (len(members) == 1 and not gapped):
        return allocated(entries, ENTRY)
    rows = allocated(np.repeat(entries, sizes), ENTRY)
    for k, numbers in gapped:  # so that each row keeps its number, though some before it were left out
        rows["first"][entries["first"][k] :][: sizes[k]] -= numbers - np.arange(sizes[k])
    return rows


def shape_boxes(batch: Batch) -> NDArray[np.float64]:
    """Return each row's bounds, as its low and high corner."""
    boxes = batch.evaluate("bounds")
    valid = boxes[:, :3] <= boxes[:, 3:]
    if not valid.all():
        box = boxes[np.argmin(valid.all(axis=1))].tolist()
        fault = f"gave {box[:3]} and {box[3:]}, which are not low and high"
        raise InvalidValueError(f"{batch.form.title}.bounds {fault}\n  {place_of(batch.form.cls.bounds)}")  # type: ignore[attr-defined]
    return boxes
