"""What a hit's placement says of it, in float64: its own coordinates, where it moves to, its material and its part."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.layouts import CAP, MISS
from hittable.compiler.codegen.dtypes import F64, I32
from hittable.compiler.intrinsics.lanes import i64
from hittable.compiler.intrinsics.memory import Pointer, Row, address_of, layout, pointer_to
from hittable.compiler.targets.kernels import kernel
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.motion import Floats, matrix_at
from hittable.kernel import Vec3, dot
from hittable.scene.contents import NONE

_DOUBLES = np.dtype(("f8", 3))
_FRAME = layout(position=_DOUBLES, origin=_DOUBLES, to_local=("f8", 9), change=("f8", 12))
"""A placement's transform. `change` takes a point that is relative to `origin` to how far it moves by time 1."""

_MEMBERS = layout(numbers=pointer_to(I32), stride="i4", first="i4", end="i4")
"""A placement's range of members. A shape's row ends in its number in the part, and `numbers` points to the first."""

_JOB = layout(
    frames=pointer_to(_FRAME),
    members=pointer_to(_MEMBERS),
    starts=pointer_to(I32),
    placement=pointer_to(I32),
    part_primitive=pointer_to(I32),
    point=pointer_to(_DOUBLES),
    local=pointer_to(_DOUBLES),
    moved=pointer_to(_DOUBLES),
    member=pointer_to(I32),
    count="i8",
)

Arrays = Mapping[str, NDArray[Any]]


class PlacedPoints:
    """Looks up hits that have `PLACED_HIT_ARRAYS`. `has_motion` is whether anything moves, whatever the shutter."""

    def __init__(self, world: Accelerator) -> None:
        host, parts = world.host_placements, world.parts
        members = [member for part in parts for member in part.members]
        sizes = [np.array([member.size for member in part.members]) for part in parts]
        self._starts = np.concatenate([[], *(np.cumsum(x) - x for x in sizes)]).astype(np.int32)
        ends = np.cumsum([0, *map(len, sizes)])
        self._members = ranges = np.zeros(len(host), _MEMBERS)
        ranges["first"] = ends[host["part"]] + np.maximum(host["row"], 0)
        ranges["end"] = np.where(host["row"] == NONE, ends[host["part"] + 1], ranges["first"] + 1)
        rows = [(address_of(x.rows[0, -1:]), x.rows.shape[1]) if x.form else (0, 0) for x in parts]
        ranges["numbers"], ranges["stride"] = np.array(rows, np.int64).reshape(-1, 2)[host["part"]].T

        own = np.array([(x.material, x.label, x.source) for x in members], np.int32).reshape(-1, 3).T
        overrides, materials = host["override"] & (host["material"] != NONE), [*world.given_materials, None]
        self.materials = Labels(materials, ranges, host["material"], overrides, own[0], len(materials) - 1)
        self.parts = Labels(world.labels, ranges, host["label"], np.zeros(len(host), bool), own[1], own[2])

        changes = np.array([*(matrix_at(x, 1.0) for x in world.motions), np.identity(4)])[host["motion"]]
        self._later = (host["matrix"] @ changes)[:, :3, :3]
        self._frames = frames = np.zeros(len(host), _FRAME)
        frames["position"], frames["origin"] = host["matrix"][:, :3, 3], host["origin"]
        frames["to_local"] = np.linalg.inv(host["matrix"][:, :3, :3]).reshape(-1, 9)
        frames["change"] = (host["matrix"][:, :3] @ (changes - np.identity(4))).reshape(-1, 12)

        self._leaves = [member.leaf for member in members]
        deforms = np.array([isinstance(x, Mesh) and x._later_vertices is not None for x in self._leaves], bool)
        self._deforms = np.append(deforms[ranges["first"]] & (host["flags"] & CAP == 0), False)  # a miss does not
        self._any_deforms = bool(self._deforms.any())
        self.has_motion = self._any_deforms or bool((host["motion"] != NONE).any())
        self._world, self._run = world, kernel("passes", _look_up, real=F64)  # the world owns the rows

    def look_up(self, hits: Arrays) -> dict[str, NDArray[Any]]:
        """Return each hit's `local` point, how far it has `moved` in the world by time 1, and its `member`."""
        count = len(hits["t"])
        found: dict[str, NDArray[Any]] = {name: np.empty((count, 3)) for name in ("local", "moved")}
        found["member"] = np.empty(count, np.int32)
        arrays = {"frames": self._frames, "members": self._members, "starts": self._starts, **hits, **found}
        self._run(np.array([(*(address_of(arrays[name]) for name in (_JOB.names or ())[:-1]), count)], _JOB))
        if self._any_deforms:
            which = np.flatnonzero(self._deforms[hits["placement"]])
            which = which[np.argsort(found["member"][which], kind="stable")]
            for some in np.split(which, np.flatnonzero(np.diff(found["member"][which])) + 1) if len(which) else ():
                mesh = self._leaves[found["member"][some[0]]]
                shift = _deformation(mesh, hits["primitive"][some], found["local"][some])
                found["moved"][some] += np.einsum("nij,nj->ni", self._later[hits["placement"][some]], shift)
        return found


class Labels:
    """Ids for what a member may have of its `own`, or else from its placement, or else has as a `fallback`.

    Those are numbers among `items`, or NONE. The ids count only the items that are `used`.
    """

    def __init__(
        self,
        items: Sequence[Any],
        ranges: NDArray[Any],
        given: NDArray[Any],
        overrides: NDArray[np.bool_],
        own: NDArray[Any],
        fallback: Any,
    ) -> None:
        def covered_by(placements: NDArray[np.bool_]) -> NDArray[np.bool_]:
            starts, ends = (np.bincount(ranges[name][placements], minlength=len(own) + 1) for name in ("first", "end"))
            return np.cumsum(starts - ends)[:-1] > 0

        lacks, is_used = own == NONE, np.zeros(len(items), bool)
        lacking, own = np.cumsum([0, *lacks]), np.where(lacks, fallback, own)
        is_used[given[(given != NONE) & (overrides | (lacking[ranges["end"]] > lacking[ranges["first"]]))]] = True
        is_used[own[np.where(lacks, covered_by(given == NONE), covered_by(~overrides))]] = True
        self.used, ids = tuple(items[k] for k in np.flatnonzero(is_used).tolist()), np.cumsum(is_used) - 1
        # The greater key wins: its rank is in the high bits. The last of each is for a miss.
        self._of_placements = np.append((given != NONE) * ((1 + 2 * overrides) << 32 | ids[given]), 0)
        self._of_members = np.append(2 * ~lacks << 32 | ids[own], 2**32 - 1)

    def ids(self, placements: NDArray[np.int32], members: NDArray[np.int32]) -> NDArray[np.int32]:
        keys: NDArray[np.int64] = np.maximum(self._of_placements.take(placements), self._of_members.take(members))
        return keys.astype(np.int32)


def _look_up(job: Annotated[Row, _JOB], _: Pointer) -> None:
    for k in range(job.count):
        if job.placement[k] == MISS:
            job.local[k], job.moved[k], job.member[k] = job.point[k], Vec3(0.0, 0.0, 0.0), NONE
        else:
            frame = job.frames[job.placement[k]]
            offset, to_local, change = job.point[k] - frame.position, frame.to_local, frame.change
            local = Vec3(*[dot(Vec3(*to_local[j : j + 3]), offset) for j in (0, 3, 6)])
            job.local[k] = local + frame.origin
            job.moved[k] = Vec3(*[dot(Vec3(*change[j : j + 3]), local) + change[j + 3] for j in (0, 4, 8)])
            job.member[k] = _member(job.members[job.placement[k]], job.starts, job.part_primitive[k])


def _member(members: Row, starts: Pointer, primitive: int) -> int:
    """Find a face's or a row's member by bisection."""
    first, end = members.first, members.end
    number = primitive if members.numbers.is_null() else members.numbers[i64(primitive) * members.stride]
    while end - first > 1:
        middle = (first + end) >> 1
        first, end = (middle, end) if starts[middle] <= number else (first, middle)
    return first  # type: ignore[no-any-return]


def _deformation(mesh: Mesh, faces: NDArray[np.int32], points: Floats) -> Floats:
    """Return how far points on those faces move by time 1, in the mesh's own coordinates."""
    assert mesh._later_vertices is not None
    corners = mesh.vertices[mesh.faces[faces]].astype(np.float64)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    arms = corners - points[:, None]
    weights = np.einsum("nkj,nj->nk", np.cross(arms[:, [1, 2, 0]], arms[:, [2, 0, 1]]), normals)
    weights = np.maximum(weights, np.finfo(np.float64).tiny)  # rounding may put a point just off a sliver
    weights /= weights.sum(axis=1, keepdims=True)
    return np.einsum("nk,nkj->nj", weights, mesh._later_vertices[mesh.faces[faces]] - corners)  # type: ignore[no-any-return]
