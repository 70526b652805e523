"""Sampling the shapes and meshes that emit, in plain Python."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from hittable.fields.methods import provides
from hittable.geometry.csg.clipped import Clipped
from hittable.geometry.csg.cut_materials import CutMaterials
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.transform import IDENTITY, Matrix, inverse, transformed_point
from hittable.kernel import Hit, Vec3, dot, length, unit
from hittable.materials.material import Material


class AreaLight:
    """One shape or mesh under a transform."""

    def __init__(self, leaf: Any, row: int, matrix: Matrix) -> None:
        self._matrix, self._inverse = matrix, inverse(matrix)
        self._leaf: Any = leaf if isinstance(leaf, Mesh) else leaf._row(row)
        self._is_by_angle = provides(type(leaf), "sample_toward") and provides(type(leaf), "pdf_toward")
        if isinstance(leaf, Mesh):
            self._corners = a, b, c = leaf.vertices[leaf.faces].astype(float).swapaxes(0, 1)
            self._areas = np.cumsum(0.5 * np.linalg.norm(np.cross(b - a, c - a), axis=1))

    def sample(self, origin: Vec3, u: Vec3) -> Vec3:
        """Return a point in world space."""
        if isinstance(self._leaf, Mesh):
            a, b, c = (corners[np.searchsorted(self._areas, u.z * self._areas[-1])] for corners in self._corners)
            return transformed_point(self._matrix, a + math.sqrt(u.x) * ((1.0 - u.y) * (b - a) + u.y * (c - a)))
        local = (
            self._leaf.sample_toward(transformed_point(self._inverse, origin), u)[0]
            if self._is_by_angle
            else self._leaf.sample(u)
        )
        return transformed_point(self._matrix, local)

    def pdf(self, origin: Vec3, hit: Hit) -> float:
        """Return the pdf of a hit on it, per solid angle at an origin."""
        offset = hit.local_point - (start := transformed_point(self._inverse, origin))
        if self._is_by_angle:
            pdf = self._leaf.pdf_toward(start, hit.local_point)
        else:
            normal = unit(hit.geometric_normal @ self._matrix[:3, :3])
            area = self._areas[-1] if isinstance(self._leaf, Mesh) else self._leaf.area()
            pdf = length(offset) ** 3 / max(abs(dot(offset, normal)) * area, 1e-300)
        return float(pdf * abs(np.linalg.det(self._inverse)) * (length(hit.point - origin) / length(offset)) ** 3)

    def is_at(self, hit: Hit) -> bool:
        return length(transformed_point(self._matrix, hit.local_point) - hit.point) <= 1e-9 * (
            length(hit.point) + hit.t
        )


class AreaLights:
    """A world's area lights, which are chosen with equal probability. `any_emit` counts unsampled ones too."""

    def __init__(self, world: Hittable) -> None:
        self.all, self._by_shape, self.any_emit = list[AreaLight](), defaultdict[Any, list[AreaLight]](list), False
        for leaf, matrix, is_clipped in _emitters(world, IDENTITY, None, False, False):
            self.any_emit, is_mesh = True, isinstance(leaf, Mesh)
            can_be_sampled = len(leaf.faces) if is_mesh else all(provides(type(leaf), x) for x in ("area", "sample"))
            if can_be_sampled and not is_clipped:  # a cap is not part of the surface that `sample` covers
                for row in range(1 if is_mesh or leaf._rows is None else leaf._rows):
                    self.all.append(AreaLight(leaf, row, matrix))
                    self._by_shape[id(leaf), row].append(self.all[-1])

    def at(self, hit: Hit) -> AreaLight | None:
        lights = self._by_shape.get((id(hit.shape), 0 if isinstance(hit.shape, Mesh) else hit.primitive), ())
        return next((light for light in lights if light.is_at(hit)), None)


def _emitters(
    node: Any, matrix: Matrix, material: Material | None, overrides: bool, is_clipped: bool
) -> Iterator[tuple[Any, Matrix, bool]]:
    if node.material is not None and not overrides:
        material, overrides = node.material, bool(node._children()) and node.override
    if not hasattr(node, "_parts"):
        yield from [(node, matrix, is_clipped)] if material is not None and material._may_emit() else ()
    matrix = matrix @ node.transform if isinstance(node, Instance) else matrix
    for child, of_cut in zip(node._children(), CutMaterials().of(node), strict=True):
        inherited = material if overrides or of_cut is None else of_cut
        yield from _emitters(child, matrix, inherited, overrides, is_clipped or isinstance(node, Clipped))
