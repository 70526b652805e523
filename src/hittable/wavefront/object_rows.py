"""Cameras, lights and backgrounds as the rows of numbers that stages read."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from hittable.accel.accelerator import Accelerator
from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import Form, unpack, word_count
from hittable.compiler.targets.parameters import Array, HostOnly, Struct
from hittable.fields.derived import derived_of
from hittable.fields.plugin import Plugin
from hittable.fields.provenance import is_built_in
from hittable.kernel import Vec3
from hittable.scene.origin import points_of, recentred


class ObjectRows(Struct):
    """Objects of one form. `shift` leads from the accelerator's frame to theirs, and `batch` owns their tables."""

    form: Form
    rows: Annotated[Array, F32]
    count: int
    shift: Vec3
    batch: HostOnly[Batch]

    @classmethod
    def of(cls, objects: Sequence[Any], accelerator: Accelerator, are_moved: bool = False) -> "ObjectRows":
        """Lay objects out, moving their `Point` fields to the accelerator's frame unless they `are_moved` already."""
        shift = np.zeros(3) if are_moved else accelerator.origin
        if points_of(objects[0]):
            objects, shift = [recentred(each, shift) for each in objects], np.zeros(3)
        batch = Batch.of(objects)
        rows = batch.rows(locate=accelerator.device.address_of)
        accelerator.faults.watch([batch.form])
        return cls(batch.form, rows, len(rows), Vec3(*shift), batch)

    def __getitem__(self, number: Any) -> Any:
        size = word_count(self.form)
        return unpack(self.form, (self.rows + number * size).words(size))


def has_users_derived(form: Form) -> bool:
    """Return whether a form's rows may change: they hold a user's `@derived` values, or an object that is mutable."""
    classes = [each.cls for each in (form, *form.inner_forms()) if not is_built_in(each.cls)]
    return any(derived_of(cls) or not issubclass(cls, Plugin) for cls in classes)
