"""Setting a glTF model's meshes and cameras in motion, from one pose to a later one."""

from collections.abc import Iterable, Iterator

import numpy as np

from hittable.cameras.base_camera import BaseCamera
from hittable.formats.gltf.transforms import invertible
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.transform import IDENTITY, Matrix, inverse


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


def steps(matrices: Matrix) -> Iterator[tuple[Matrix, Matrix | None]]:
    """Yield the matrix of each instance that is shown, and the poses that move it, if it moves.

    matrices: (times, instances, 4, 4). One that is about to be hidden or mirrored stands still, since no motion leads
        there. One that is so only on the way goes directly to the end.
    """
    if (matrices == matrices[0]).all():
        yield from ((matrix, None) for matrix in invertible(matrices[0]))
        return
    for path in matrices.swapaxes(0, 1):
        for start in invertible(path[:1]):
            poses = (_poses(start, each[1:]) for each in (path, path[[0, -1]]) if (each != each[0]).any())
            yield start, next((each for each in poses if each is not None), None)


def _poses(start: Matrix, later: Matrix) -> Matrix | None:
    """Return the identity and the matrices that lead from one to each of the later ones, if a motion can."""
    poses = np.array([IDENTITY, *invertible(later) @ inverse(start)])
    is_sound = (
        len(poses) > len(later) and np.linalg.det(poses).min() > 0 and np.linalg.cond(poses[:, :3, :3]).max() < 1e6
    )
    return poses if is_sound else None


def follows(path: Matrix, motions: Iterable[Matrix]) -> bool:
    """Return whether a node's matrices at some times are those that one of the motions takes its first to."""
    return any(np.allclose(motion @ path[0], path, rtol=1e-9) for motion in motions)


def moving_cameras(cameras: tuple[BaseCamera, ...], later: tuple[BaseCamera, ...]) -> tuple[BaseCamera, ...]:
    if len(cameras) != len(later):  # one has been scaled to nothing
        return cameras
    return tuple(a if _fields(a) == _fields(b) else a.moving(to=b) for a, b in zip(cameras, later, strict=True))


def _fields(camera: BaseCamera) -> list[object]:
    return [getattr(camera, field.name) for field in camera._all_fields]
