"""A world's materials as tables. A shader is those of one form, which share their compiled stages."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.structures import staged
from hittable.compiler.intrinsics.memory import allocate, allocated
from hittable.compiler.objects.batch import Batch, batches
from hittable.compiler.objects.forms import Fixed, Form, word_count
from hittable.compiler.objects.methods import has
from hittable.errors import InvalidValueError
from hittable.kernel import Vec3
from hittable.kernel.hit import Hit
from hittable.materials.lambertian import Lambertian
from hittable.materials.material import Material
from hittable.materials.shadow_catcher import ShadowCatcher
from hittable.materials.smoothness import takes_light
from hittable.runtime.device import Device
from hittable.scene.origin import points_of, recentred
from hittable.textures.texture import Texture
from hittable.wavefront.job import MATERIAL

NEUTRAL = 0.7


class _NeutralOrPainted(Texture):
    def value_at(self, hit: Hit) -> Vec3:
        return Vec3(NEUTRAL, NEUTRAL, NEUTRAL) if hit.color == (1.0, 1.0, 1.0) else hit.color


def _can_glow(form: Form) -> bool:
    return not isinstance(form.part("emission"), Fixed) or form.cls.emitted is not Material.emitted  # type: ignore[attr-defined]


@staged
def glows(form: Form) -> bool:
    emitter().dependencies.read(getattr, form.cls, "emitted")
    return _can_glow(form)


@staged
def is_evaluated(form: Form) -> bool:
    return has(form.cls, "evaluate") and takes_light(form)


@dataclass(eq=False)
class Shader:
    """`numbers` are its materials' places in the table. `shift` leads from the world's frame to theirs."""

    batch: Batch
    numbers: list[int]
    shift: NDArray[np.float64]

    @property
    def form(self) -> Form:
        return self.batch.form

    @property
    def glows(self) -> bool:
        return _can_glow(self.form)

    @property
    def takes_light(self) -> bool:
        return takes_light(self.form)

    @property
    def is_cut_out(self) -> bool:
        return not isinstance(self.form.part("opacity"), Fixed) or self.form.part("backface") == Fixed("cull")

    @property
    def is_catcher(self) -> bool:
        return issubclass(self.form.cls, ShadowCatcher)

    @property
    def has_normal_map(self) -> bool:
        return not isinstance(self.form.part("normal_map"), Fixed)

    @property
    def is_movable(self) -> bool:
        return bool(self.shift.any() and points_of(self.batch.members[0]))

    def recentre(self, reads: Iterable[str]) -> None:
        """Move the `Point` fields to the world's frame, which is more precise, unless they may be in a shape's."""
        if "Hit.local_point" not in reads:
            self.batch = Batch.of([recentred(material, self.shift) for material in self.batch.members])
            self.shift = np.zeros(3)


def shaders_of(world: Accelerator) -> list[Shader]:
    """Those that are in use, with the ones that take light first."""
    default = Lambertian(_NeutralOrPainted() if world.any_mesh_has("colors") else NEUTRAL)
    materials = [default, *world.materials]
    used = sorted({int(number) + 1 for _, _, numbers in world.material_assignments() for number in np.unique(numbers)})
    found = batches(materials[number] for number in used)
    shaders = [Shader(batch, [used[k] for k in positions], world.origin) for batch, positions in found]
    return sorted(shaders, key=lambda shader: not shader.takes_light)


def lit_range(shaders: list[Shader]) -> dict[str, int]:
    """The fields of a job that covers the shaders that take light, which come first."""
    return {"first_shader": 0, "end_shader": sum(shader.takes_light for shader in shaders)}


def material_tables(shaders: list[Shader], count: int, device: Device) -> tuple[NDArray[np.void], NDArray[np.float32]]:
    """A MATERIAL for the default and for each of the world's `count`, and the words that those point into."""
    table, pieces, start = allocate(count + 1, MATERIAL), [np.empty(0, np.float32)], 0
    for k, shader in enumerate(shaders):
        size = word_count(shader.form)
        sizes = size * np.array(shader.batch.counts)
        if start + sizes.sum() >= 2**31:
            raise InvalidValueError("the scene's materials take more than 8 GB, which is the limit")
        table["shader"][shader.numbers] = k
        table["start"][shader.numbers] = start + np.cumsum(sizes) - sizes
        table["step"][shader.numbers] = [0 if material._rows is None else size for material in shader.batch.members]
        pieces.append(shader.batch.rows(locate=device.address_of).ravel())
        start += sizes.sum()
    return table, allocated(np.concatenate(pieces), np.float32)
