"""The directional albedo of GGX that is rougher along x than along y, as a correction to that of isotropic GGX."""

import itertools
import math

import numpy as np

from hittable.fields.table import Table
from hittable.kernel import Vec3
from hittable.materials.albedo_tables import FULL, Array, gauss, gloss_table, tabulated
from hittable.materials.albedos import cell, gloss_albedo, mean_gloss_albedo
from hittable.materials.microfacet import MIN_ALPHA

_SHAPE = 13, 9, 17, 12
"""The table's axes are the roughness along y; how far that along x is from it toward 1; how far that along the view is
from the first toward the second; and the root of the cosine. Interpolating it is right within 0.008."""

_MEAN_SHAPE = 32, 32
_NODES = 16


def anisotropic_albedo(roughness_x: float, roughness_y: float, w: Vec3) -> tuple[float, float]:
    """Returns (a, b) such that the microfacets reflect a x F0 + b x F90 from a direction."""
    along_x = w.x * w.x / max(w.x * w.x + w.y * w.y, 1e-20)
    projected = math.sqrt(math.sqrt(roughness_y**4 * (1.0 - along_x) + roughness_x**4 * along_x))
    turn = (projected - roughness_y) / max(roughness_x - roughness_y, 1e-6)
    place = roughness_y, _stretch(roughness_x, roughness_y), turn, math.sqrt(abs(w.z))
    return _corrected(gloss_albedo(projected, abs(w.z)), _albedo_table(), _SHAPE, place)


def mean_anisotropic_albedo(roughness_x: float, roughness_y: float) -> tuple[float, float]:
    """Returns the cosine-weighted mean of `anisotropic_albedo` over the hemisphere."""
    place = roughness_y, _stretch(roughness_x, roughness_y)
    return _corrected(mean_gloss_albedo(roughness_x), _mean_table(), _MEAN_SHAPE, place)


def _stretch(roughness_x: float, roughness_y: float) -> float:
    return (roughness_x - roughness_y) / max(1.0 - roughness_y, 1e-6)


def _corrected(
    albedo: tuple[float, float], table: Table, shape: tuple[int, ...], place: tuple[float, ...]
) -> tuple[float, float]:
    """Adds what a table has at a place, by multilinear interpolation. Its rows run over all the axes."""
    a, b = albedo
    cells = [cell(t, count) for t, count in zip(place, shape, strict=True)]
    for corner in range(2 ** len(shape)):  # a true loop, which compiles much sooner than its corners written out
        row, weight, bits = 0, 1.0, corner
        for (first, share), count in zip(cells, shape, strict=True):
            row, weight, bits = (
                row * count + first + (bits & 1),
                weight * (share if bits & 1 else 1.0 - share),
                bits >> 1,
            )
        a, b = a + weight * table[row, 0], b + weight * table[row, 1]
    return max(a, 0.0), max(b, 0.0)


@tabulated
def _albedo_table() -> Array:
    y, stretch, turn, root = np.meshgrid(*[np.linspace(0, 1, count) for count in _SHAPE], indexing="ij")
    x = y + (1 - y) * stretch
    projected = y + (x - y) * turn
    along_x = np.clip((projected**4 - y**4) / np.maximum(x**4 - y**4, 1e-12), 0, 1)
    pieces = zip(x, y, projected, along_x, root**2, strict=True)  # to save memory
    differences = [_integrated(x, y, *view) - _integrated(same, same, *view) for x, y, same, *view in pieces]
    return np.reshape(differences, (-1, 2))


@tabulated
def _mean_table() -> Array:
    """Averages what the tables give, and not the true albedo, so that the light put back is just what they lose."""
    (turns, turn_weights), (roots, root_weights) = gauss(8), gauss(16)
    axes = *[np.linspace(0, 1, count) for count in _MEAN_SHAPE], np.cos(turns * (np.pi / 2)) ** 2, roots
    y, stretch, along_x, root = np.meshgrid(*axes, indexing="ij", sparse=True)
    x = y + (1 - y) * stretch
    projected = np.sqrt(np.sqrt(y**4 * (1 - along_x) + x**4 * along_x))
    words = gloss_table().array[:, :-1]
    isotropic = np.stack([words >> 16, words & FULL], axis=-1) / FULL
    turn = (projected - y) / np.maximum(x - y, 1e-6)
    differences = _interpolated(_albedo_table().array.reshape(*_SHAPE, 2), y, stretch, turn, root)
    differences += _interpolated(isotropic, projected, root) - _interpolated(isotropic, x, root)
    return np.reshape(np.einsum("ijtck,t,c->ijk", differences, turn_weights, 4 * roots**3 * root_weights), (-1, 2))


def _interpolated(table: Array, *place: Array) -> Array:
    """Reads a table of pairs at arrays of places."""
    neighbours = []
    for t, count in zip(place, table.shape, strict=False):
        position = t.clip(0, 1) * (count - 1)
        first = np.minimum(position.astype(int), count - 2)
        neighbours.append([(first, first + 1 - position), (first + 1, position - first)])
    corners = (zip(*corner, strict=True) for corner in itertools.product(*neighbours))
    return np.asarray(sum(table[rows] * np.expand_dims(math.prod(weights), -1) for rows, weights in corners))


def _integrated(*arguments: Array) -> Array:
    """Integrates (a, b) for arrays of the two roughnesses, the squared cosine of the azimuth, and the cosine."""
    roughness_x, roughness_y, along_x, z = (values.astype(np.float32)[..., None] for values in arguments)
    alpha_x, alpha_y, z = np.maximum(roughness_x**2, MIN_ALPHA), np.maximum(roughness_y**2, MIN_ALPHA), z.clip(1e-4)
    x, y = np.sqrt((1 - z * z) * along_x), np.sqrt((1 - z * z) * (1 - along_x))
    length = np.sqrt((alpha_x * x) ** 2 + (alpha_y * y) ** 2 + z * z)
    # Visible normals, as `Microfacets.sample` draws them, with the nodes crowded toward the long tail.
    t, weight = (np.repeat(values, _NODES).astype(np.float32) for values in gauss(_NODES))
    around = np.tile((np.arange(_NODES, dtype=np.float32) + 0.5) * (2 * math.pi / _NODES), _NODES)
    m_z = t**3 * (1 + z / length)
    radius = np.sqrt(np.maximum(1 - (m_z - z / length) ** 2, 0))
    m_x = alpha_x * (alpha_x * x / length + radius * np.cos(around))
    m_y = alpha_y * (alpha_y * y / length + radius * np.sin(around))
    size = np.sqrt(m_x * m_x + m_y * m_y + m_z * m_z)
    facing = (m_x * x + m_y * y + m_z * z) / size
    reach = 2 * facing / size
    light_z = np.maximum(reach * m_z - z, 0)
    light_length = np.sqrt((alpha_x * (reach * m_x - x)) ** 2 + (alpha_y * (reach * m_y - y)) ** 2 + light_z**2)
    kept = (3 / _NODES * weight * t * t) * (z + length) * light_z / (length * light_z + light_length * z)
    edge = np.maximum(1 - facing, 0)
    b = (kept * edge * np.square(edge * edge)).sum(axis=-1)
    return np.stack([kept.sum(axis=-1) - b, b], axis=-1)
