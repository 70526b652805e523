"""Evaluating a volume's density at a point."""

from typing import Any

from hittable.compiler.objects.forms import Form, Textured, word_count
from hittable.compiler.targets.parameters import Struct
from hittable.kernel import Vec3
from hittable.materials.volume import Volume, hit_in_volume
from hittable.wavefront.materials import MaterialGroup, MaterialTable, unpacked_material


class Density(Struct):
    """The density of a material group of volumes. Its `form` has no other field, so groups share their tracking code.

    first_word: where the density begins in a material's words.
    """

    table: MaterialTable
    form: Form
    first_word: int
    group: int
    shift: Vec3

    @classmethod
    def of(cls, group: MaterialGroup, table: MaterialTable) -> "Density":
        form = Form(Volume, (("density", group.form.part("density")),))
        return cls(table, form, group.form.first_word_of("density"), group.number, group.shift)

    @property
    def varies(self) -> bool:
        return isinstance(self.form.part("density"), Textured)


def words_of(density: Density, row: int) -> Any:
    return (density.table.words + (row + density.first_word)).words(word_count(density.form))


def density_at(density: Density, words: Any, point: Vec3, local_point: Vec3, primitive: int, reports: bool) -> Any:
    """Return the density at a point in the accelerator's frame, and whether it was finite."""
    hit = hit_in_volume(point + density.shift, local_point, primitive)
    volume, is_finite = unpacked_material(density.form, words, hit, density.table.faults if reports else None)
    return volume.density, is_finite
