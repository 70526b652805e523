"""Shading normals for the corners of an OBJ file's faces: the file's own, else as its smoothing groups ask."""

import numpy as np
from numpy.typing import NDArray

from hittable.formats.obj.statements import ABSENT, Floats, Numbers, Statements


def corner_normals(obj: Statements) -> tuple[Floats, Numbers] | None:
    """Return a table of normals and every corner's row in it, or None if all faces are flat."""
    if obj.corner_normals is None and not obj.face_smoothing.any():
        return None
    rows = np.full(len(obj.corner_positions), ABSENT, np.int32) if obj.corner_normals is None else obj.corner_normals
    table, usable = _unit(obj.normals)
    lacking = np.flatnonzero(~np.append(usable, False)[rows])  # ABSENT picks the appended one
    if not len(lacking):
        return table, rows

    faces = np.repeat(np.arange(len(obj.face_sizes), dtype=np.int32), obj.face_sizes)
    flat, angles = _face_normals_and_corner_angles(obj, faces)
    rows = rows.copy()
    rows[lacking] = len(table) + faces[lacking]

    smooth = np.flatnonzero(obj.face_smoothing[faces])
    keys = obj.face_smoothing[faces[smooth]].astype(np.int64) * len(obj.positions) + obj.corner_positions[smooth]
    shared = np.unique(keys, return_inverse=True)[1]
    # Weighting by angle makes the result independent of how a surface happens to be divided into faces.
    sums = [np.bincount(shared, flat[faces[smooth], axis] * angles[smooth]) for axis in range(3)]
    blended, usable = _unit(np.column_stack(sums), shortest=1e-9)  # faces that lie back to back cancel, and stay flat
    chosen = usable[shared] & (rows[smooth] >= len(table))
    rows[smooth[chosen]] = len(table) + len(flat) + shared[chosen]
    return np.concatenate([table, flat, blended]), rows


def _face_normals_and_corner_angles(obj: Statements, faces: Numbers) -> tuple[Floats, Floats]:
    starts = np.cumsum(obj.face_sizes) - obj.face_sizes
    ends = starts + obj.face_sizes - 1
    points = obj.positions[obj.corner_positions]
    points -= points[starts][faces]  # keeps the precision of a model that is far from the origin
    following = np.roll(points, -1, axis=0)
    following[ends] = points[starts]
    normals, has_area = _unit(np.add.reduceat(np.cross(points, following), starts))
    outgoing = following - points
    incoming = np.roll(outgoing, 1, axis=0)
    incoming[starts] = outgoing[ends]
    turns = np.arctan2(
        np.einsum("ck,ck->c", np.cross(incoming, outgoing), normals[faces]), np.einsum("ck,ck->c", incoming, outgoing)
    )
    return normals, (np.pi - turns) * has_area[faces]


def _unit(vectors: Floats, shortest: float = 0.0) -> tuple[Floats, NDArray[np.bool_]]:
    """Normalise vectors, with +Y for those that have no direction. Also returns which ones do have one."""
    lengths = np.sqrt(np.einsum("vk,vk->v", vectors, vectors), dtype=np.float64)
    usable = np.isfinite(lengths) & (lengths > shortest)
    units = np.tile([0.0, 1.0, 0.0], (len(vectors), 1))
    return np.divide(vectors, lengths[:, None], out=units, where=usable[:, None]), usable
