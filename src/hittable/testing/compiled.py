"""Runs an object's methods over many inputs, compiled as a render would compile them."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.codegen.structures import Record, leaves, staged
from hittable.compiler.frontend.interpreter import call
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import spread, width
from hittable.compiler.intrinsics.memory import Pointer, Row, address_of, allocate, layout, pointer_to
from hittable.compiler.objects.batch import Batch
from hittable.compiler.objects.forms import Form, Part, unpack, word_count
from hittable.compiler.objects.methods import TRIPLE, invoke
from hittable.compiler.targets.kernels import kernel
from hittable.compiler.targets.status import Status
from hittable.fields.color import LUMINANCE
from hittable.fields.plugin import Plugin
from hittable.kernel import dot

_CHUNK = 16384
_STRIDE = _CHUNK + 16
_MAX_RESULTS = 32
_JOB = layout(row=pointer_to(F32), inputs=pointer_to(F32), outputs=pointer_to(F32), count="i4", results="i4")


class Compiled:
    """A kernel that runs `body(make, *numbers)`. `make(hit)` gives the object, with its textures read at that hit."""

    def __init__(self, plugin: Plugin, body: Callable[..., Any], arity: int) -> None:
        self._batch = Batch.of([plugin])
        self.status = Status()
        self._row = self._batch.rows(extra=1)
        self._kernel = kernel(self._batch.form.title, _run, self._batch.form, body, arity)
        self._inputs = allocate(arity * _STRIDE, np.float32).reshape(arity, _STRIDE)
        self._outputs = allocate(_MAX_RESULTS * _STRIDE, np.float32).reshape(_MAX_RESULTS, _STRIDE)

    def __call__(self, columns: Sequence[ArrayLike]) -> NDArray[np.float32]:
        """Run the body over `columns`, which broadcast to one length. Returns a row for each number it gives."""
        arrays = np.broadcast_arrays(*(np.atleast_1d(column) for column in columns))
        job = np.array([(*map(address_of, (self._row, self._inputs, self._outputs)), 0, 0)], _JOB)
        parts = []
        for start in range(0, len(arrays[0]), _CHUNK):
            job["count"] = count = min(_CHUNK, len(arrays[0]) - start)
            for row, array in zip(self._inputs, arrays, strict=True):
                row[:count] = array[start : start + count]
            self._kernel(job, status=self.status)
            parts.append(self._outputs[: job["results"][0], :count].copy())
        return np.concatenate(parts, axis=1)


def _run(job: Annotated[Row, _JOB], _: Pointer, form: Form, body: Callable[..., Any], arity: int) -> None:
    each(0, job.count, _run_span, job, form, body, arity)


@staged
def _run_span(span: Span, job: Row, form: Form, body: Callable[..., Any], arity: int) -> None:
    @staged
    def make(hit: Any = None) -> Any:
        def texture(record: Record, plain: Part) -> Any:
            color = invoke(record, "value_at", TRIPLE, hit)
            return color.y + dot(color - color.y, LUMINANCE) if plain is F32 else color

        return unpack(form, [spread(job.row[word], width()) for word in range(word_count(form))], texture)

    numbers = [job.inputs.vector(column * _STRIDE + span.first, width()) for column in range(arity)]
    results = leaves(call(body, make, *numbers))
    assert len(results) <= _MAX_RESULTS
    job.results = len(results)
    for column, result in enumerate(results):
        job.outputs[column * _STRIDE + span.first] = spread(result, width())
