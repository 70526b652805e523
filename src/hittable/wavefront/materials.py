"""Materials as stages see them: finding a hit's, and evaluating its textures."""

from typing import Annotated, Any

from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.structures import Record, staged
from hittable.compiler.frontend.attributes import Property
from hittable.compiler.frontend.interpreter import call
from hittable.compiler.intrinsics.memory import Pointer, layout
from hittable.compiler.objects.forms import Fixed, Form, Part, unpack, word_count
from hittable.compiler.objects.methods import TRIPLE, all_finite, invoke
from hittable.compiler.targets.parameters import Array, Struct
from hittable.fields.color import field_value
from hittable.kernel import Hit, Vec3
from hittable.materials.bump_mapping import BumpNormals
from hittable.materials.material import Material
from hittable.materials.shadow_catcher import ShadowCatcher
from hittable.materials.smoothness import takes_light
from hittable.runtime.faults import fault_number

MATERIAL = layout(group="i4", start="i4", step="i4", unused="i4")
"""A material's words begin at `start` plus `step` times the primitive."""

DEFAULT_COUNT = 2
"""The default materials, whose numbers are negative: one shows vertex colours, and the other is grey."""

MATERIAL_COLUMNS = frozenset({"material", "primitive"})
"""The SURFACE columns by which a hit's material is found."""


class MaterialTable(Struct):
    """All of a scene's materials. The first entries are the defaults."""

    entries: Annotated[Array, MATERIAL]
    words: Annotated[Array, F32]
    faults: Annotated[Array, I32]

    def find(self, surface: Any) -> tuple[int, int]:
        """Return the number of a surface's material group, and where its material's words begin."""
        entry = self.entries[surface.material + DEFAULT_COUNT]
        return entry.group, entry.start + entry.step * surface.primitive


class MaterialGroup(Struct):
    """The materials of one form, which share their stages. `shift` leads from the accelerator's frame to theirs."""

    form: Form
    number: int
    shift: Vec3

    @property
    def is_emissive(self) -> bool:
        return _is_emissive(self.form)

    @property
    def takes_light(self) -> bool:
        """Whether next event estimation can bring anything, which it cannot for a perfectly specular BSDF."""
        return takes_light(self.form)

    @property
    def has_alpha(self) -> bool:
        return has_alpha(self.form)

    @property
    def is_single_sided(self) -> bool:
        return self.form.part("backface") == Fixed("cull")

    @property
    def has_normal_map(self) -> bool:
        return not isinstance(self.form.part("normal_map"), Fixed)

    @property
    def has_bump_map(self) -> bool:
        """Whether it or a material in it has one."""
        return any(form.cls is BumpNormals for form in self.form.inner_forms())

    @property
    def is_shadow_catcher(self) -> bool:
        return issubclass(self.form.cls, ShadowCatcher)

    def untextured(self) -> "MaterialGroup":
        """Return the group as it is once its textures have been evaluated."""
        return MaterialGroup(self.form.untextured(), self.number, self.shift)


@staged
def has_alpha(form: Form) -> bool:
    """Return whether any ray may pass through a material."""
    return lets_light_pass(form) or form.part("to_camera") == Fixed("hidden")


@staged
def lets_light_pass(form: Form) -> bool:
    return not isinstance(form.part("opacity"), Fixed) or form.part("backface") == Fixed("cull")


def _is_emissive(form: Form) -> bool:
    return not isinstance(form.part("emission"), Fixed) or form.cls.emitted is not Material.emitted  # type: ignore[attr-defined]


@staged
def is_emissive(form: Form) -> bool:
    emitter().dependencies.read(getattr, form.cls, "emitted")
    return _is_emissive(form)


@staged
def is_evaluated(form: Form) -> bool:
    """Return whether `Vertex.evaluate_bsdf` can give anything for materials of a form."""
    return bool(emitter().dependencies.read(_takes_light, form, "takes_light"))


def _takes_light(form: Form, _: str) -> bool:
    return takes_light(form)


@staged
def textured_material(table: MaterialTable, form: Form, row: int, hit: Hit, reports: bool = True) -> tuple[Any, bool]:
    """Return a material with its textures' values at a hit, and whether those were all finite. It `reports` if not."""
    words = (table.words + row).words(word_count(form))
    return unpacked_material(form, words, hit, table.faults if reports else None)


@staged
def unpacked_material(form: Form, words: Any, hit: Hit, faults: Pointer | None) -> tuple[Any, bool]:
    """Do what `textured_material` does, with words that have been read already."""
    are_finite: Any = True

    def value(texture: Record, part: Part) -> Any:
        nonlocal are_finite
        result, is_finite = call(_texture_value, texture, hit, part is F32, faults)
        are_finite &= is_finite
        return result

    return unpack(form, words, value), are_finite


@staged
def lazy_material(table: MaterialTable, form: Form, row: int, hit: Hit) -> Any:
    """Return a material at a hit, for code that reads few of its fields. A texture is evaluated where it is read."""

    def value(texture: Record, part: Part) -> Property:
        return Property(_lazy_value, (texture, hit, part is F32, table.faults))

    return unpack(form, (table.words + row).words(word_count(form)), value)


def _lazy_value(arguments: tuple[Any, Hit, bool, Pointer]) -> Any:
    return _texture_value(*arguments)[0]


def _texture_value(texture: Any, hit: Hit, is_scalar: bool, faults: Pointer | None) -> tuple[Any, bool]:
    color = invoke(texture, "value_at", TRIPLE, hit)
    is_finite = all_finite(color)
    if not is_finite:
        if faults is not None:
            faults[fault_number(texture)] = 1
        color = Vec3(0.5, 0.5, 0.5)
    return field_value(color, is_scalar), is_finite
