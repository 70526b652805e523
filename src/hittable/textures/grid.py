"""A 3D array as a texture."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.fields.convert import numbers
from hittable.fields.derived import derived
from hittable.fields.kinds import KEYWORD_ONLY, SPECIALIZED, UNTEXTURED, Color, ReadBy, Vector
from hittable.fields.plugin import ensure
from hittable.fields.table import Table
from hittable.kernel import Hit, Vec3, dot
from hittable.textures.texture import Texture
from hittable.textures.voxels import Voxels, ranges_in, trilinear

_MARGIN = 1e-4
"""A grid reaches this share of its size past its box, so that rounding does not speckle a surface that lies there."""


def _affine(value: Any) -> Table:
    matrix = numbers(value, "a 4x4 matrix")
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or not np.linalg.det(matrix[:3, :3]):
        raise InvalidValueError("must be an invertible 4x4 matrix")
    return Table(matrix.astype(np.float64))


class Grid(Texture):
    """A 3D array that fills a box in the shape's own coordinates, interpolated trilinearly. Outside the box it is 0.

    values: `values[i, j, k]` runs along x, y and z. A fourth axis of three holds linear colours. Integers count as
        they are.
    min, max: the box's corners, at which the first and the last sample lie.
    factor: multiplies the values.
    filter: "trilinear" or "nearest", between samples.
    centered: whether each sample lies at the centre of a voxel instead, so that the voxels just fill the box.
    transform: a 4x4 matrix that takes the box into the shape's coordinates, such as a scan's affine.

    The array is copied once, as float32 or as integers.
    """

    values: Annotated[Table, ReadBy(Voxels.of)]
    min: Vector = Vec3(0.0, 0.0, 0.0)
    max: Vector = Vec3(1.0, 1.0, 1.0)
    factor: Annotated[Color, UNTEXTURED, KEYWORD_ONLY, SPECIALIZED] = Vec3(1.0, 1.0, 1.0)
    filter: Annotated[Literal["trilinear", "nearest"], KEYWORD_ONLY] = "trilinear"
    centered: Annotated[bool, KEYWORD_ONLY] = False
    transform: Annotated[Table | None, ReadBy(_affine), KEYWORD_ONLY] = None

    def __post_init__(self) -> None:
        ensure(min(self.max - self.min) > 0.0, "min must be below max on each axis")

    @derived
    def _to_box(self) -> tuple[Vec3, ...]:
        """The rows of the matrix from the shape's coordinates to fractions of the box, and the box's low corner."""
        matrix = np.identity(4) if self.transform is None else self.transform.array.astype(np.float64)
        rows = np.linalg.inv(matrix[:3, :3] * np.array(self.max - self.min))
        return *[Vec3(*row) for row in rows.tolist()], Vec3(*(matrix[:3] @ (*self.min, 1.0)).tolist())

    @derived
    def _spacing(self) -> tuple[Vec3, float]:
        """The factor and then the offset that turn fractions of the box into a place that is counted in samples."""
        counts = Vec3(*map(float, self.values.shape[:3]))
        return (counts, -0.5) if self.centered else (counts - 1.0, 0.0)

    def value_at(self, hit: Hit) -> Vec3:
        x, y, z, corner = self._to_box
        offset = hit.local_point - corner
        if self.transform is None:
            fractions = offset * Vec3(x.x, y.y, z.z)
        else:
            fractions = Vec3(dot(x, offset), dot(y, offset), dot(z, offset))
        if not max(abs(fractions - 0.5)) <= 0.5 + _MARGIN:
            return Vec3(0.0, 0.0, 0.0)
        place = fractions * self._spacing[0] + self._spacing[1]
        if len(self.values.shape) == 3:
            return self.factor * self._filtered(place)
        return self.factor * Vec3(self._filtered(place, 0), self._filtered(place, 1), self._filtered(place, 2))

    def _filtered(self, place: Vec3, *channel: int) -> float:
        if self.filter == "nearest":
            return float(self.values[(place.x + 0.5, place.y + 0.5, place.z + 0.5, *channel)])
        return trilinear(self.values, place, *channel)

    def _ranges(self, edges: list[NDArray[np.float64]]) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """Bounds its values in the cells between planes along x, y and z. Gives None if it lies askew to those."""
        *rows, corner = map(np.array, self._to_box)
        axes = np.abs(rows).argmax(axis=1)
        if type(self).value_at is not Grid.value_at or (np.sort(np.abs(rows))[:, 1] > 1e-6 * np.abs(rows).max(1)).any():
            return None
        spans, is_within, is_touched = [], np.ones((1, 1, 1), bool), np.ones((1, 1, 1), bool)
        for k, (row, axis) in enumerate(zip(rows, axes, strict=True)):
            fractions = (edges[axis] - corner[axis]) * row[axis]
            ends, shape = np.sort(np.column_stack([fractions[:-1], fractions[1:]])), np.roll([-1, 1, 1], k)
            is_within = is_within & (np.abs(ends - 0.5) <= 0.5 + _MARGIN).all(axis=1).reshape(shape)
            is_touched = is_touched & ((ends[:, 1] >= -_MARGIN) & (ends[:, 0] <= 1.0 + _MARGIN)).reshape(shape)
            places = ends * self._spacing[0][k] + self._spacing[1]
            indices = np.column_stack([np.floor(places[:, 0]), np.ceil(places[:, 1])])
            spans.append(indices.clip(0, self.values.shape[k] - 1).astype(int))
        low, high = (
            x.reshape(*is_within.shape, -1) * np.array(self.factor) for x in ranges_in(self.values.array, spans)
        )
        order = np.argsort(axes)
        return (low.min(axis=-1) * is_within).transpose(order), (high.max(axis=-1) * is_touched).transpose(order)
