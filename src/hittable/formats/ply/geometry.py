"""Converting a PLY file's elements and properties to a mesh or a point cloud."""

import codecs
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.files import reading
from hittable.formats.import_log import ImportLog, reading_model
from hittable.formats.mesh_parts import (
    Numbers,
    by_key,
    linear_colors,
    part_of,
    split_vertices,
    strip_triangles,
    usable_directions,
    usable_uvs,
)
from hittable.formats.model_text import plain_text
from hittable.formats.ply.header import read_header
from hittable.formats.ply.rows import Rows, read_rows
from hittable.formats.point_cloud import intensity_greys, point_cloud
from hittable.formats.polygons import triangulate
from hittable.formats.referenced_files import find_texture
from hittable.geometry.hittable import Hittable
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.shapes.sphere import Sphere
from hittable.materials.lambertian import Lambertian
from hittable.textures.bitmap import Bitmap

_NORMALS = ("nx ny nz", "normal_x normal_y normal_z")
_UVS = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")
_COLORS = ("red green blue", "r g b", "diffuse_red diffuse_green diffuse_blue", "color_0 color_1 color_2")
_INTENSITIES = ("intensity", "scalar_intensity")
_INDICES = ("vertex_indices", "vertex_index")


class _Model(NamedTuple):
    shape: Mesh | Sphere
    textures: list[str]
    texture_numbers: Numbers | None = None  # for each triangle


def read_ply(path: Path, linear_kinds: str = "") -> Mesh | Sphere:
    """Read the file's geometry and colours, without its textures. A point cloud is an array of spheres.

    linear_kinds: NumPy's letters for the kinds of number in which vertex colours are linear rather than sRGB.
    """
    with reading_model(path) as log:
        return _read(path, log, linear_kinds).shape


def read_textured_ply(path: Path) -> list[Hittable]:
    """Read the file as `read_ply` does, but with a mesh for each texture that the header names."""
    with reading_model(path) as log:
        shape, names, numbers = _read(path, log)
        if not names or not isinstance(shape, Mesh) or shape.uvs is None:
            return [shape]
        textures = [find_texture(path, name, f"{path}, TextureFile", log) for name in names]
        if not any(textures):
            return [shape]
        materials = {number: Lambertian(Bitmap(texels)) for number, texels in enumerate(textures) if texels}
        keys = np.zeros(1, np.int32) if numbers is None else np.clip(numbers, -1, len(names))
        return [part_of(shape, faces, materials.get(number)) for number, faces in by_key(keys)]


def _read(path: Path, log: ImportLog, linear_kinds: str = "") -> _Model:
    with reading(path):
        contents = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        contents = plain_text(contents)
    header = read_header(path, contents)
    tables: dict[str, Rows] = {}
    for rows in read_rows(path, header, contents, log):
        name = rows.element.name
        role = "face" if name == "tristrips" else name
        if role not in ("vertex", "face") or tables.setdefault(role, rows) is not rows:
            log.add("elements other than the vertices and the faces are skipped", repr(name[:40]))
    if "vertex" not in tables:
        raise FileError(f"{path}: there are no vertices in it")
    vertices = tables["vertex"]
    positions = vertices.columns("x y z")
    if positions is None:
        raise FileError(f"{path}: the vertices need the properties x, y and z")
    colors = _colors(vertices, log, linear_kinds)
    if "face" not in tables:
        return _Model(_cloud(vertices, positions, colors, log), [])
    if not np.isfinite(positions).all():
        row = int(np.argmin(np.isfinite(positions).all(axis=1)))
        vertices.refuse(row, f"a position must be finite, not {tuple(positions[row].tolist())}")
    mesh, numbers = _mesh(vertices, tables["face"], positions, colors, log)
    return _Model(mesh, header.textures, numbers)


def _mesh(
    vertices: Rows, faces: Rows, positions: NDArray[Any], colors: NDArray[Any] | None, log: ImportLog
) -> tuple[Mesh, Numbers | None]:
    sizes, corners = _corners(faces, len(positions))
    normals, uvs = vertices.columns(*_NORMALS), vertices.columns(*_UVS)
    sources: Numbers | slice = slice(None)
    face_colors = numbers = None
    if faces.element.name == "tristrips":
        triangles = _from_strips(sizes, corners)
    else:
        corner_uvs = _corner_uvs(faces, sizes, log)
        kept = sizes >= 3
        if not kept.all():
            log.add("faces of fewer than 3 corners are skipped", f"face {np.argmin(kept)}")
            kept_corners = np.repeat(kept, sizes)
            corners, corner_uvs = corners[kept_corners], None if corner_uvs is None else corner_uvs[kept_corners]
        triangles = corners
        if corner_uvs is not None and len(corners):
            table, rows = np.unique(corner_uvs.view(np.int64).ravel(), return_inverse=True)
            triangles, sources, (chosen,) = split_vertices(corners, len(positions), [rows])
            uvs = table[chosen].view(np.float32).reshape(-1, 2)
        if len(corners) > 3 * np.count_nonzero(kept):
            triangles = triangles[triangulate(positions.astype(np.float64), corners, sizes[kept])]
        if _has_face_colors(faces, colors) and (own := _colors(faces, log)) is not None:
            face_colors = np.repeat(own, np.maximum(sizes - 2, 0), axis=0)
        if "texnumber" in faces.scalars:
            numbers = np.repeat(faces.scalars["texnumber"].astype(np.int64), np.maximum(sizes - 2, 0))
    if not len(triangles):
        raise FileError(f"{faces.path}: none of its faces has 3 corners")
    mesh = Mesh._adopting(
        positions[sources],
        triangles.reshape(-1, 3),
        normals=None if normals is None else usable_directions(normals[sources]),
        uvs=None if uvs is None else usable_uvs(uvs),
        colors=None if colors is None else colors[sources],
        color=face_colors,
    )
    return mesh, numbers


def _has_face_colors(faces: Rows, vertex_colors: NDArray[Any] | None) -> bool:
    """Whether to use the face colours. Editors save vertex colours too, leaving the unpainted kind uniform."""
    levels = faces.columns(*_COLORS)
    if levels is None or vertex_colors is None:
        return levels is not None
    return bool((vertex_colors == vertex_colors[0]).all() and (levels != levels[0]).any())


def _corners(faces: Rows, vertex_count: int) -> tuple[Numbers, Numbers]:
    name = next((name for name in _INDICES if name in faces.lists), None)
    if name is None:
        raise FileError(f"{faces.path}: the faces need a list property named {_INDICES[0]}")
    sizes, indices = faces.lists[name]
    lowest = -1 if faces.element.name == "tristrips" else 0
    corners = indices.astype(np.int32, copy=False)
    is_exact = corners is indices or np.array_equal(corners, indices)
    if len(corners) and not (is_exact and lowest <= corners.min() and corners.max() < vertex_count):
        bad = np.argmax((corners < lowest) | (corners >= vertex_count) | (corners != indices))
        row = int(np.searchsorted(np.cumsum(sizes), bad, side="right"))
        faces.refuse(row, f"there is no vertex {indices[bad].item():.15g}: the file has {vertex_count}, counted from 0")
    return sizes, corners


def _from_strips(sizes: Numbers, corners: Numbers) -> Numbers:
    """Convert triangle strips to triangles. An index of -1 starts a new strip, as does each row."""
    cuts = np.union1d(np.cumsum(sizes), np.flatnonzero(corners < 0))
    return np.concatenate([strip_triangles(strip[strip >= 0]) for strip in np.split(corners, cuts)])


def _corner_uvs(faces: Rows, sizes: Numbers, log: ImportLog) -> NDArray[np.float32] | None:
    """Read each corner's UV from `texcoord`. A face whose list does not fit it has (0, 0) at each corner."""
    counts, values = faces.lists.get("texcoord", (sizes, np.empty(0)))
    if not len(values):
        return None
    fits = counts == 2 * sizes
    for row in np.flatnonzero(~fits & (counts != 0))[:1]:
        log.add("texcoord lists that lack two numbers for each corner are left out", f"face {row}")
    uvs = np.zeros((sizes.sum(), 2), np.float32)
    uvs[np.repeat(fits, sizes)] = values[np.repeat(fits, counts)].reshape(-1, 2)
    return uvs


def _cloud(vertices: Rows, positions: NDArray[Any], colors: NDArray[Any] | None, log: ImportLog) -> Sphere:
    if colors is None and (harmonics := vertices.columns("f_dc_0 f_dc_1 f_dc_2")) is not None:
        log.add("Gaussian splats are drawn as plain points")
        colors = linear_colors(0.5 + harmonics / np.sqrt(4 * np.pi), 1)
    if colors is None and (intensity := vertices.columns(*_INTENSITIES)) is not None:
        colors = intensity_greys(intensity[:, 0])
    kept = np.isfinite(positions).all(axis=1)  # depth cameras write NaN where they saw nothing
    if not kept.any():
        vertices.refuse(0, "no point has a finite position")
    if not kept.all():
        log.add(f"{len(kept) - kept.sum():,} points with no finite position are skipped")
    radii = vertices.scalars["radius"][kept] if "radius" in vertices.scalars else None
    if radii is not None and not (np.isfinite(radii) & (radii > 0)).all():
        log.add("the points' radii are not used, since some are not above 0")
        radii = None
    return point_cloud(positions[kept], None if colors is None else colors[kept], radii)


def _colors(rows: Rows, log: ImportLog, linear_kinds: str = "") -> NDArray[np.float32] | None:
    for spelling in _COLORS:
        if (levels := rows.columns(spelling)) is not None:
            declared = next(dtype for name, dtype, _ in rows.element.properties if name == spelling.split()[0])
            brightest = np.nan_to_num(levels).max()
            white = 1 if declared.kind == "f" and brightest < 2 else 255 if brightest <= 255 else 65535
            alpha = rows.scalars.get("alpha")
            if alpha is not None and alpha.any() and alpha.min() < white:  # all 0 stands for none
                log.add("the colours' alpha is not used")
            if declared.kind in linear_kinds:
                return np.asarray(np.nan_to_num(levels / white, nan=1.0), np.float32).clip(0, 1)
            return linear_colors(levels, white)
    return None
