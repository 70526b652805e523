"""Grouping a scene's materials by form, and laying them out in a table."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from hittable.accel.accelerator import Accelerator
from hittable.accel.layouts import TRACED
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.intrinsics.memory import Pointer, Row, allocate, allocated
from hittable.compiler.objects.batch import Batch, batches
from hittable.compiler.objects.forms import Form, word_count
from hittable.compiler.objects.methods import NUMBER, TRIPLE, has, invoke
from hittable.compiler.targets.kernels import translate
from hittable.errors import InvalidValueError
from hittable.fields.methods import provides
from hittable.kernel import Ray, Vec3
from hittable.materials.lambertian import NEUTRAL, Lambertian
from hittable.materials.material import Material
from hittable.materials.smoothness import takes_light
from hittable.scene.origin import points_of, recentred
from hittable.textures.vertex_color import VertexColor
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.materials import (
    DEFAULT_COUNT,
    MATERIAL,
    MaterialGroup,
    MaterialTable,
    is_evaluated,
    textured_material,
)
from hittable.wavefront.solids import Solids
from hittable.wavefront.vertex import SCATTER


class SceneMaterials:
    """The materials that a scene uses. Of its `groups`, the first `lit_count` are those that take light.

    The numbers of `volumes` follow those of the accelerator's materials.
    """

    def __init__(self, accelerator: Accelerator, volumes: Sequence[Material] = ()) -> None:
        materials = [Lambertian(VertexColor()), Lambertian(NEUTRAL), *accelerator.materials, *volumes]
        assigned = (numbers for _, _, numbers in accelerator.material_assignments())
        used = sorted({int(number) + DEFAULT_COUNT for numbers in assigned for number in np.unique(numbers)})
        used += range(len(materials) - len(volumes), len(materials))
        found = sorted(batches(materials[number] for number in used), key=lambda pair: not takes_light(pair[0].form))
        entries, words, start = allocate(len(materials), MATERIAL), [np.empty(0, np.float32)], 0
        entries["group"], self.row_counts = -1, np.zeros(len(materials), np.int64)
        self.groups: list[MaterialGroup] = []
        self._batches: list[Batch] = []  # they own the tables that the words point to
        for k, (batch, positions) in enumerate(found):
            batch, shift = _moved(batch, Vec3(*accelerator.origin))
            size, own = word_count(batch.form), [used[position] for position in positions]
            sizes = size * np.array(batch.counts)
            if start + sizes.sum() >= 2**31:
                raise InvalidValueError("the scene's materials take more than 8 GB, which is the limit")
            entries["group"][own], entries["start"][own] = k, start + np.cumsum(sizes) - sizes
            entries["step"][own] = [0 if material._rows is None else size for material in batch.members]
            self.row_counts[own] = batch.counts
            words.append(batch.rows(locate=accelerator.device.address_of).ravel())
            start += sizes.sum()
            self.groups.append(MaterialGroup(batch.form, k, shift))
            self._batches.append(batch)
        self.table = MaterialTable(entries, allocated(np.concatenate(words), np.float32), accelerator.faults.flags)
        self.lit_count = sum(group.takes_light for group in self.groups)
        self.has_alpha = any(group.has_alpha for group in self.groups)
        self.has_interiors = any(provides(group.form.cls, "interior") for group in self.groups)
        self.solids = Solids(accelerator)
        solid_groups = np.unique(entries["group"][self.solids.materials + DEFAULT_COUNT])
        self.solid_groups = [self.groups[k] for k in solid_groups if k >= 0]
        self.has_shading_normals = accelerator.has_shading_normals or any(
            x.has_normal_map or x.has_bump_map for x in self.groups
        )
        accelerator.faults.watch(group.form for group in self.groups)


def _moved(batch: Batch, origin: Vec3) -> tuple[Batch, Vec3]:
    """Move `Point` fields to the accelerator's frame, for precision, unless they may be in a shape's own frame.

    Returns the batch, and the shift from the accelerator's frame to the one that it is in.
    """
    if (
        not any(origin)
        or not points_of(batch.members[0])
        or "Hit.local_point" in translate(_shade, batch.form)[1].reads
    ):
        return batch, origin
    return Batch.of([recentred(material, np.array(origin)) for material in batch.members]), Vec3(0.0, 0.0, 0.0)


def _shade(item: Annotated[Row, TRACED], memory: Pointer, form: Form) -> None:
    """Call a material's textures and methods. It is translated only to learn what they read, and never runs."""
    ray = Ray(item.ray.origin, item.ray.direction)
    hit = hit_on(item.surface, ray.direction, item.ray.t, item.ray.time, ray.origin, True)
    material = textured_material(MaterialTable(memory, memory.cast(F32), memory.cast(I32)), form, 0, hit)[0]
    invoke(material, "emitted", TRIPLE, ray, hit)
    invoke(material, "scatter", SCATTER, ray, hit, ray.direction)
    if has(material, "evaluate") and is_evaluated(form):
        invoke(material, "evaluate", (TRIPLE, NUMBER), ray, hit, ray.direction)
