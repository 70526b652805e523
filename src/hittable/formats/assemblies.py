"""The assemblies of CAD files: parts that hold other parts, and the colours of their faces."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.formats.gltf.transforms import invertible
from hittable.formats.import_log import ImportLog
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.transform import IDENTITY, Matrix
from hittable.materials.lambertian import NEUTRAL, Lambertian

Rgba: TypeAlias = tuple[float, ...]

MAX_INSTANCES = 2**22
MAX_DEPTH = 100

UNPAINTED = (NEUTRAL, NEUTRAL, NEUTRAL, 1.0)
"""The linear RGBA of a face that has no colour."""


class Part:
    """Some geometry, or other parts under their transforms, or both. Several assemblies may share one part."""

    def __init__(
        self, name: str | None, geometry: Hittable | None = None, components: Sequence[tuple[Matrix, "Part"]] = ()
    ) -> None:
        self.name, self.geometry = name, geometry
        self.components = [(matrix, part) for matrix, part in components if part.count]
        self.count: int = (geometry is not None) + sum(part.count for _, part in self.components)


def instances_of(path: Path, assembly: Part, log: ImportLog) -> list[Hittable]:
    """Make an instance for each place where geometry occurs. A part without a name takes that of its assembly."""
    if assembly.count > MAX_INSTANCES:
        raise FileError(f"{path}: it has {assembly.count:,} instances, and the limit is {MAX_INSTANCES:,}")
    instances: list[Hittable] = []
    pending = [(IDENTITY, assembly, assembly.name)]
    while pending:
        matrix, part, name = pending.pop()
        if part.geometry is not None:
            if not (np.abs(matrix) < 1e30).all():
                raise FileError(f"{path}: the transform of {name or 'a part'} is not finite")
            instances += [Instance(part.geometry, each, name=name) for each in invertible(matrix[None])]
        pending += [(matrix @ inner, child, child.name or name) for inner, child in reversed(part.components)]
    if not instances:
        raise FileError(f"{path}: there are no surfaces in it{''.join(f'; {each}' for each in log.messages())}")
    return instances


def face_material(colors: NDArray[np.float32]) -> Lambertian | None:
    """Make the material for (F, 4) linear RGBA colours. It has a row for each face only where they differ."""
    if (colors == np.array(UNPAINTED, np.float32)).all():
        return None
    color, opacity = (part[0] if (part == part[0]).all() else part for part in (colors[:, :3], colors[:, 3]))
    return Lambertian(color, opacity=opacity)
