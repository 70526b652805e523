"""The numbers in an OBJ file's statements, checked, with every index resolved."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.formats.mesh_parts import usable_uvs
from hittable.formats.model_text import floats_in
from hittable.formats.obj.lines import POLYPAINT, SPACE, Chunk, Indices, read_chunks

Floats = NDArray[np.float64]
Numbers = NDArray[np.int32]

ABSENT = -1

_TABLES = {"v": "vertex", "vt": "texture coordinate", "vn": "normal"}  # in the order of a corner's v/vt/vn
_SIZES = {"v": (3, 4, 6, 7), "vt": (1, 2, 3), "vn": (3,)}
_IGNORED = {"mg", "lod", "bevel", "c_interp", "d_interp", "shadow_obj", "trace_obj", "usemap", "maplib"}
_KEYWORD = re.compile(r"[a-z]\w*", re.ASCII)
_CORNER = re.compile(r"[-+]?\d+(/([-+]?\d+)?){0,2}", re.ASCII)
_HEXADECIMAL = re.compile("[0-9A-Fa-f]+")
_LARGEST_INDEX = 2**31 - 1


@dataclass
class Statements:
    """The contents of an OBJ file. Indices count from 0 and are ABSENT where a corner has none."""

    positions: Floats
    colors: Floats | None  # as written; NaN for a vertex that has none
    uvs: Floats
    normals: Floats
    corner_positions: Numbers
    corner_uvs: Numbers | None
    corner_normals: Numbers | None
    face_sizes: Numbers
    face_smoothing: Numbers  # 0 is off
    face_materials: Numbers
    face_objects: Numbers
    segments: Numbers  # of lines: two positions, a material and an object
    materials: list[str]  # the first of these, and of the objects, is "" and stands for none
    objects: list[str]
    libraries: dict[str, int]  # each with its line
    skipped: dict[str, int]  # each keyword that was not understood, and its first line
    flaws: dict[str, int]  # what was left out, and its first line


def read_statements(path: Path) -> Statements:
    reader = _Reader(path)
    for chunk in read_chunks(path):
        reader.read(chunk)
    return reader.finish()


class _Column:
    """An array that arrives in pieces. A stretch that the file leaves out takes no memory until the end."""

    def __init__(self) -> None:
        self.length = 0
        self._pieces: list[tuple[int, NDArray[Any]]] = []

    def append(self, length: int, piece: NDArray[Any] | None) -> None:
        if piece is not None:
            self._pieces.append((self.length, piece))
        self.length += length

    def join(self, missing: float = 0) -> NDArray[Any] | None:
        if not self._pieces:
            return None
        like = self._pieces[0][1]
        whole = np.full((self.length, *like.shape[1:]), missing, like.dtype)
        while self._pieces:
            start, piece = self._pieces.pop()
            whole[start : start + len(piece)] = piece
        return whole

    def join_or_empty(self, *shape: int) -> NDArray[Any]:
        whole = self.join()
        return np.empty((0, *shape), np.float64 if shape else np.int32) if whole is None else whole


class _Setting:
    """A name that holds for the faces after it, until the next. Names are numbered as they appear, with "" as 0."""

    def __init__(self) -> None:
        self.numbers = {"": 0}
        self.of_faces = _Column()
        self._current = 0

    def read(self, names: dict[int, str], faces: Indices) -> None:
        """Assign a name to each of a chunk's faces. `names` maps each row that sets one to that name."""
        numbers = self._numbered(names)
        self._current = numbers[-1]
        chosen = np.array(numbers, np.int32)[np.searchsorted(list(names), faces)] if any(numbers) else None
        self.of_faces.append(len(faces), chosen)

    def upcoming(self, names: dict[int, str], rows: Indices) -> Numbers:
        """Return the name's number at each of some rows of a chunk, before that is read."""
        return np.array(self._numbered(names), np.int32)[np.searchsorted(list(names), rows)]

    def _numbered(self, names: dict[int, str]) -> list[int]:
        return [self._current, *(self.numbers.setdefault(name, len(self.numbers)) for name in names.values())]

    def finish(self) -> Numbers:
        whole = self.of_faces.join()
        return np.broadcast_to(np.int32(0), self.of_faces.length) if whole is None else whole


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.tables = {keyword: _Column() for keyword in _TABLES}
        self.corners = {keyword: _Column() for keyword in _TABLES}
        self.colors, self.sizes, self.lines = _Column(), _Column(), _Column()
        self.smoothing, self.materials, self.objects = _Setting(), _Setting(), _Setting()
        self.segments = [np.empty((0, 5), np.int64)]  # each with its line in the file
        self.libraries: dict[str, int] = {}
        self.skipped: dict[str, int] = {}
        self.flaws: dict[str, int] = {}
        self.painted: list[str] = []

    def read(self, chunk: Chunk) -> None:
        rows = {keyword: chunk.claim(keyword) for keyword in (*_TABLES, "f", "l", "s", "g", "o")}
        for row in rows["f"][chunk.sizes[rows["f"]] < 3][:1]:
            self.flaws.setdefault("faces with fewer than three corners are left out", int(chunk.lines[row]))
        rows["f"] = faces = rows["f"][chunk.sizes[rows["f"]] >= 3]
        materials = {}
        for row in np.flatnonzero(chunk.unclaimed).tolist():
            if (word := chunk.words(row)[0].lower()) == "usemtl":
                materials[row] = chunk.rest(row)
            elif word == POLYPAINT and _HEXADECIMAL.fullmatch(chunk.rest(row)):
                self.painted.append(chunk.rest(row))
            else:
                self._note(chunk, row)
        objects = {row: chunk.rest(row) for row in rows["o"]}
        if len(lines := rows["l"]):
            owners = self.materials.upcoming(materials, lines), self.objects.upcoming(objects, lines)
            self._read_lines(chunk, rows, np.column_stack([*owners, chunk.lines[lines]]))
        self.materials.read(materials, faces)
        self.objects.read(objects, faces)
        self.smoothing.read({row: chunk.rest(row).lower().lstrip("0").removeprefix("off") for row in rows["s"]}, faces)
        if count := len(faces):
            self._read_faces(chunk, rows)
            self.sizes.append(count, chunk.sizes[faces].astype(np.int32))
            self.lines.append(count, chunk.lines[faces].astype(np.uint32))
        if len(rows["v"]):
            self._read_vertices(chunk, rows["v"])
        for keyword in ("vt", "vn"):
            if len(rows[keyword]):
                self._read_attributes(chunk, rows[keyword], keyword)

    def finish(self) -> Statements:
        sizes, lines = self.sizes.join_or_empty(), self.lines.join_or_empty()
        corners = {"v": self.corners["v"].join_or_empty(), **{k: self.corners[k].join(ABSENT) for k in ("vt", "vn")}}
        for keyword, indices in corners.items():
            count = self.tables[keyword].length
            if indices is not None and indices.max(initial=ABSENT) >= count:
                corner = np.argmax(indices >= count)
                line = lines[np.searchsorted(np.cumsum(sizes), corner, side="right")]
                if keyword == "v":
                    raise FileError(
                        f"{self.path}, line {line}: there is no vertex {indices[corner] + 1}: the file has {count}"
                    )
                self.flaws[f"each {_TABLES[keyword]} that a face names and the file lacks is left out"] = int(line)
                indices[indices >= count] = ABSENT
                corners[keyword] = indices if count else None
        segments, count = np.concatenate(self.segments), self.tables["v"].length
        for *ends, _, _, line in segments[segments[:, :2].max(axis=1) >= count][:1].tolist():
            raise FileError(f"{self.path}, line {line}: there is no vertex {max(ends) + 1}: the file has {count}")
        assert corners["v"] is not None
        return Statements(
            positions=self.tables["v"].join_or_empty(3),
            colors=self._vertex_colors(),
            uvs=self.tables["vt"].join_or_empty(2),
            normals=self.tables["vn"].join_or_empty(3),
            corner_positions=corners["v"],
            corner_uvs=corners["vt"],
            corner_normals=corners["vn"],
            face_sizes=sizes,
            face_smoothing=self.smoothing.finish(),
            face_materials=self.materials.finish(),
            face_objects=self.objects.finish(),
            segments=segments[:, :4].astype(np.int32),
            materials=list(self.materials.numbers),
            objects=list(self.objects.numbers),
            libraries=self.libraries,
            skipped=self.skipped,
            flaws=self.flaws,
        )

    def _vertex_colors(self) -> Floats | None:
        """Return the colours of the `v` statements, or else ZBrush's: a mask and three bytes, in hexadecimal."""
        colors, digits = self.colors.join(np.nan), "".join(self.painted)
        if colors is not None or not digits:
            return colors
        if len(digits) != 8 * self.tables["v"].length:
            self.flaws["ZBrush's colours are left out, since they are not one for each vertex"] = 0
            return None
        return np.frombuffer(bytes.fromhex(digits), np.uint8).reshape(-1, 4)[:, 1:] / 255

    def _note(self, chunk: Chunk, row: int) -> None:
        first = chunk.words(row)[0]
        keyword = first.lower()
        if keyword == "mtllib":
            self.libraries.setdefault(chunk.rest(row), int(chunk.lines[row]))
        elif not _KEYWORD.fullmatch(keyword) or re.match(r"(v[tn]?|f)\d", keyword):
            # Skipping a damaged vertex would shift every index after it.
            chunk.refuse(row, f"{first[:40]!r} does not start an OBJ statement")
        elif keyword not in _IGNORED:
            self.skipped.setdefault(keyword, int(chunk.lines[row]))

    def _read_vertices(self, chunk: Chunk, rows: Indices) -> None:
        sizes = chunk.sizes[rows]
        for row in rows[~np.isin(sizes, _SIZES["v"])][:1]:
            found = " ".join(chunk.words(row)[1:])[:80]
            chunk.refuse(row, f"v takes x y z, then perhaps w or r g b, not {found!r}")
        values = _read_floats(chunk, rows)
        positions, colors = _columns(values, sizes, range(3)), None
        if not np.isfinite(positions).all():
            row = rows[np.argmin(np.isfinite(positions)) // 3]
            chunk.refuse(row, f"a vertex must be finite, not {' '.join(chunk.words(row)[1:])!r}")
        if sizes.max() >= 6:
            colors = np.where(sizes[:, None] >= 6, _columns(values, sizes, range(3, 6)), np.nan)
            if not np.isfinite(values).all():
                colors[~np.isfinite(colors).all(axis=1)] = np.nan
        self.tables["v"].append(len(rows), positions)
        self.colors.append(len(rows), None if colors is None or np.isnan(colors).all() else colors)

    def _read_attributes(self, chunk: Chunk, rows: Indices, keyword: str) -> None:
        """Read UVs or normals. A malformed one becomes zero, which for a normal means that it is missing."""
        sizes, text = chunk.sizes[rows], chunk.arguments(rows, keyword)
        is_bad = ~np.isin(sizes, _SIZES[keyword])
        try:
            values = floats_in(text)
        except ValueError:
            numbers = [_float_or_none(word) for word in text.split()]
            is_bad[np.repeat(np.arange(len(rows)), sizes)[[number is None for number in numbers]]] = True
            values = np.array(numbers, np.float64)
        table = _columns(values if len(values) else np.zeros(1), sizes, range(2 if keyword == "vt" else 3))
        for row in rows[is_bad][:1]:
            self.flaws.setdefault(f"each {_TABLES[keyword]} that is malformed is left out", int(chunk.lines[row]))
        table[is_bad] = 0.0
        # Exporters write NaN for the normals and UVs of degenerate faces, and those can be done without.
        self.tables[keyword].append(len(rows), usable_uvs(table) if keyword == "vt" else table)

    def _read_faces(self, chunk: Chunk, rows: dict[str, Indices]) -> None:
        faces = rows["f"]
        sizes = chunk.sizes[faces]
        count = int(sizes.sum())
        for keyword, (corners, indices) in zip(_TABLES, _read_corners(chunk, faces, count), strict=True):
            column = None
            if len(indices):
                column = np.full(count, ABSENT, np.int32)
                column[corners] = self._resolved(chunk, rows, "f", keyword, corners, indices)
            self.corners[keyword].append(count, column)

    def _read_lines(self, chunk: Chunk, rows: dict[str, Indices], owners: Indices) -> None:
        """Add the segments of the `l` statements, each with its statement's row of `owners`."""
        sizes = chunk.sizes[rows["l"]]
        if count := int(sizes.sum()):
            points = self._resolved(chunk, rows, "l", "v", *_read_corners(chunk, rows["l"], count)[0])
            statements = np.repeat(np.arange(len(sizes)), sizes)
            firsts = np.flatnonzero(statements[1:] == statements[:-1])
            self.segments.append(np.column_stack([points[firsts], points[firsts + 1], owners[statements[firsts]]]))

    def _resolved(
        self,
        chunk: Chunk,
        rows: dict[str, Indices],
        kind: str,
        keyword: str,
        corners: Indices | slice,
        indices: Indices,
    ) -> Indices:
        """Count from 0 the indices into a table, which some corners of the statements of one kind have."""
        resolved = indices - 1
        if indices.min() <= 0 or indices.max() > _LARGEST_INDEX:
            owners = np.repeat(rows[kind], chunk.sizes[rows[kind]])[corners]
            defined = self.tables[keyword].length + np.searchsorted(rows[keyword], owners)
            resolved = np.where(indices < 0, defined + indices, resolved)
            is_bad = (resolved < 0) | (indices > _LARGEST_INDEX)
            if keyword != "v":  # these are past any table's end, and so are left out when the file has been read
                return np.where(is_bad, _LARGEST_INDEX, resolved)
            for bad in np.flatnonzero(is_bad)[:1]:
                why = "indices start at 1" if indices[bad] == 0 else f"{defined[bad]} come before this line"
                chunk.refuse(owners[bad], f"there is no {_TABLES[keyword]} {indices[bad]}: {why}")
        return resolved


def _float_or_none(word: bytes) -> float | None:
    try:
        return float(word)
    except ValueError:
        return None


def _read_floats(chunk: Chunk, rows: Indices) -> Floats:
    try:
        return floats_in(chunk.arguments(rows, "v"))
    except ValueError:
        if len(rows) == 1:
            found = " ".join(chunk.words(rows[0])[1:])[:80]
            chunk.refuse(rows[0], f"v takes numbers such as -1.5 with spaces between them, not {found!r}")
    # Halving finds the line at fault without a second parser that might disagree.
    return np.concatenate([_read_floats(chunk, half) for half in np.array_split(rows, 2)])


def _columns(values: Floats, sizes: Indices, columns: range) -> Floats:
    """Extract columns from rows that differ in length, with 0 where a row is too short."""
    if sizes.min() == sizes.max() >= columns.stop:
        return np.ascontiguousarray(values.reshape(len(sizes), -1)[:, columns.start : columns.stop])
    positions = (np.cumsum(sizes) - sizes)[:, None] + np.array(columns)
    return np.where(np.array(columns) < sizes[:, None], values.take(positions, mode="clip"), 0.0)


def _read_corners(chunk: Chunk, faces: Indices, count: int) -> list[tuple[Indices | slice, Indices]]:
    """Return, for each of v, vt and vn, which of the `count` corners have one, and its index as written."""
    text = chunk.arguments(faces, "f")
    data = np.frombuffer(text, np.uint8)
    digit = (data >= ord("0")) & (data <= ord("9"))
    slash, space, sign = data == ord("/"), data == SPACE, (data == ord("-")) | (data == ord("+"))
    gap = slash | space
    misplaced = (sign[1:-1] & ~(gap[:-2] & digit[2:])) | (slash[1:-1] & space[:-2])
    if not (digit | gap | sign).all() or misplaced.any() or (slash[:-2] & slash[1:-1] & slash[2:]).any():
        _refuse_bad_corner(chunk, faces)
    numbers = np.fromstring((data - slash * np.uint8(ord("/") - SPACE)).tobytes(), np.int64, sep=" ")
    everywhere, nowhere = slice(None), (slice(0), numbers[:0])
    if len(numbers) == count:
        return [(everywhere, numbers), nowhere, nowhere]

    before = np.flatnonzero(gap[:-1] & ~gap[1:])
    opens_corner = space[before]
    skips_uv = slash[before] & slash[before - 1]
    width = len(numbers) // count
    if len(numbers) == width * count and opens_corner[::width].all():  # nearly always, all corners have one form
        columns = [(everywhere, numbers[start::width]) for start in range(width)]
        if width <= 3 and not skips_uv.any():
            return [*columns, *[nowhere] * (3 - width)]
        if width == 2 and skips_uv[1::2].all():
            return [columns[0], nowhere, columns[1]]

    corners = np.cumsum(opens_corner) - 1
    steps = np.cumsum(1 + skips_uv)
    slots = steps - steps[opens_corner][corners]
    if slots.max() > 2:
        _refuse_bad_corner(chunk, faces)
    return [(corners[chosen], numbers[chosen]) for chosen in (np.flatnonzero(slots == slot) for slot in range(3))]


def _refuse_bad_corner(chunk: Chunk, faces: Indices) -> None:
    for row in faces:
        for word in chunk.words(row)[1:]:
            if not _CORNER.fullmatch(word):
                chunk.refuse(row, f"a corner is v, v/vt, v//vn or v/vt/vn in whole numbers, not {word[:40]!r}")
