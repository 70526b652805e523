"""Converting a 3MF object's vertices and triangles to meshes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.formats.assemblies import UNPAINTED, Rgba, face_material
from hittable.formats.import_log import ImportLog
from hittable.formats.mesh_parts import by_key, part_of, split_vertices
from hittable.formats.threemf.markup import Node
from hittable.formats.threemf.properties import Properties
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.mesh.mesh import Mesh
from hittable.materials.lambertian import Lambertian
from hittable.materials.material import Material
from hittable.textures.vertex_color import VertexColor


def geometry_of(
    node: Node, hidden: list[slice], filaments: list[tuple[slice, Rgba]], properties: Properties, log: ImportLog
) -> Hittable | None:
    """Make an <object>'s mesh without the `hidden` triangles, or a group with a mesh for each of its textures.

    filaments: the colours of runs of triangles, where those have no properties. A later run covers an earlier.
    """
    vertices, triangles = _rows(node, "vertices", np.float64, 3), _rows(node, "triangles", np.int32, 7)
    _check(node, vertices, triangles[:, :3])
    plain = np.full((len(triangles), 4), UNPAINTED, np.float32)
    for run, color in filaments:
        plain[run] = color
    if hidden:
        rows = np.concatenate([np.arange(len(triangles))[run] for run in hidden])
        triangles, plain = np.delete(triangles, rows, axis=0), np.delete(plain, rows, axis=0)
    if not len(triangles):
        return None
    faces, (groups, indices) = np.ascontiguousarray(triangles[:, :3]), _corner_properties(node, triangles)
    if (groups < 0).all():
        return Mesh(vertices, faces, material=face_material(plain))
    colors, uvs = np.empty((len(faces), 3, 4), np.float32), np.zeros((len(faces), 3, 2), np.float32)
    colors[:] = plain[:, None]
    materials: list[Material | None] = [None]
    keys, everything = np.zeros(len(faces), np.int32), np.arange(len(faces))
    for number, selected in by_key(groups):
        if number < 0:
            continue
        group, rows = properties.group(number), everything[selected]
        is_known = indices[rows].max(axis=1) < (len(group.colors) if group else 0)
        if not is_known.all():
            log.add("properties that the file lacks, or of an unknown kind, are left out", f"group {number}")
        if group:
            rows = rows[is_known]
            colors[rows] = group.colors[indices[rows]]
            if group.uvs is not None:
                uvs[rows], keys[rows] = group.uvs[indices[rows]], len(materials)
                materials.append(group.material)
    meshes = [_mesh(vertices, faces, rows, colors[rows], uvs[rows], materials[key]) for key, rows in by_key(keys)]
    return meshes[0] if len(meshes) == 1 else Group(meshes)


def _rows(node: Node, tag: str, dtype: Any, width: int) -> NDArray[Any]:
    found = node.all("mesh", tag)
    if len(found) > 1:
        found[1].refuse(f"an object can have only one <{tag}>")
    return np.asarray(found[0].rows if found else (), dtype).reshape(-1, width)


def _check(node: Node, vertices: NDArray[Any], faces: NDArray[Any]) -> None:
    if not np.isfinite(vertices).all():
        node.refuse(f"vertex {np.argmin(np.isfinite(vertices)) // 3} of this object: a position must be finite")
    if (is_wrong := (faces < 0) | (faces >= len(vertices))).any():
        row, corner = np.argwhere(is_wrong)[0]
        cause = f"there is no vertex {faces[row, corner]}: it has {len(vertices):,}, counted from 0"
        node.refuse(f"triangle {row} of this object: {cause}")


def _corner_properties(node: Node, triangles: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each triangle's group, which is negative if it has none, and each corner's index in that group."""
    default, index = (np.int64(node.integer(name, absent)) for name, absent in (("pid", -1), ("pindex", 0)))
    own, indices = triangles[:, 3], triangles[:, 4:]
    has_own = indices[:, 0] >= 0
    indices = np.where((indices >= 0).all(axis=1, keepdims=True), indices, indices[:, :1])
    return np.where(has_own & (own >= 0), own, default), np.where(has_own[:, None], indices, index)


def _mesh(
    vertices: NDArray[Any],
    faces: NDArray[Any],
    rows: Any,
    colors: NDArray[np.float32],
    uvs: NDArray[np.float32],
    texture: Material | None,
) -> Mesh:
    """Make a mesh of some `rows` of the faces, given the colour and UV of each of their corners."""
    if not isinstance(rows, slice):
        part = part_of(Mesh._adopting(vertices, faces), rows, None)
        vertices, faces = part.vertices, part.faces
    if texture is None and (colors == colors[:, :1]).all():
        return Mesh(vertices, faces, material=face_material(colors[:, 0]))
    values = np.concatenate([colors[:, :, :3], uvs], axis=2).reshape(-1, 5)
    table, numbers = np.unique(values.view("V20").ravel(), return_inverse=True)
    corners, sources, (chosen,) = split_vertices(faces.ravel(), len(vertices), [numbers])
    values, material = table[chosen].view(np.float32).reshape(-1, 5), texture
    if texture is None and (colors[:, 0, 3] < 1).any():
        material = Lambertian(VertexColor(), opacity=colors[:, 0, 3])
    return Mesh(
        vertices[sources],
        corners.reshape(-1, 3),
        uvs=None if texture is None else values[:, 3:],
        colors=None if isinstance(texture, Lambertian) else values[:, :3].clip(0, 1),
        material=material,
    )
