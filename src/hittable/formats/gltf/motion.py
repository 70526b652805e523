"""Setting a glTF model's meshes and cameras in motion, from one pose to a later one."""

from collections.abc import Iterator

import numpy as np

from hittable.cameras.base_camera import BaseCamera
from hittable.formats.gltf.transforms import invertible
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.transform import Matrix, inverse


def deforming(now: Hittable, later: Hittable) -> Hittable:
    """Return a mesh's geometry with its vertices on their way to a later pose's. Points and lines keep their shape."""
    if now is later:
        return now
    if isinstance(now, Group):
        return Group(map(deforming, now._children(), later._children()))
    if isinstance(now, Instance) and isinstance(later, Instance):
        return Instance(deforming(now.child, later.child), material=now.material)
    if isinstance(now, Mesh) and isinstance(later, Mesh):
        return now.moving(vertices=later.vertices, normals=None if now.normals is None else later.normals)
    return now


def steps(matrices: Matrix, later: Matrix) -> Iterator[tuple[Matrix, Matrix | None]]:
    """Yield the matrix of each instance that is shown, and the one that moves it, if it moves.

    One that is about to be hidden or mirrored stands still, since no motion leads there.
    """
    if np.array_equal(matrices, later):
        yield from ((matrix, None) for matrix in invertible(matrices))
        return
    for pair in np.stack([matrices, later], axis=1):
        for start in invertible(pair[:1]):
            step = next((end @ inverse(start) for end in invertible(pair[1:])), None)
            is_sound = step is not None and np.linalg.det(step) > 0 and np.linalg.cond(step[:3, :3]) < 1e6
            yield start, step if is_sound and (pair[0] != pair[1]).any() else None


def moving_cameras(cameras: tuple[BaseCamera, ...], later: tuple[BaseCamera, ...]) -> tuple[BaseCamera, ...]:
    if len(cameras) != len(later):  # one has been scaled to nothing
        return cameras
    return tuple(a if _fields(a) == _fields(b) else a.moving(to=b) for a, b in zip(cameras, later, strict=True))


def _fields(camera: BaseCamera) -> list[object]:
    return [getattr(camera, field.name) for field in camera._all_fields]
