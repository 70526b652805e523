"""Decides which materials need next event estimation."""

import functools
from typing import Any

from hittable.compiler.codegen.data_flow import varies_with
from hittable.compiler.codegen.dtypes import F32, I32
from hittable.compiler.codegen.emitter import emitter
from hittable.compiler.codegen.structures import staged
from hittable.compiler.codegen.values import Value
from hittable.compiler.frontend.interpreter import call
from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Fixed, Form, unpack, word_count
from hittable.compiler.objects.methods import TRIPLE, invoke
from hittable.compiler.targets.kernels import translate
from hittable.fields.dependencies import Dependencies, attribute_value
from hittable.fields.methods import is_outdated, provides
from hittable.kernel import Hit, Ray, Scatter, Vec3


def takes_light(form: Form) -> bool:
    """Whether the BSDF of materials of this form may have a lobe that is not specular. Polished glass has none."""
    out = emitter(None)
    reads = out.dependencies if out else Dependencies()  # a kernel that asks depends on all that the answer does
    if not reads.read(provides, form.cls, "evaluate"):
        if not _analysis(form)[1].unchanged():
            _analysis.cache_clear()
        reads.include(_analysis(form)[1])
        return _analysis(form)[0]
    names = reads.read(attribute_value, form.cls, "specular_when_zero")
    if not names or reads.read(is_outdated, form.cls, "specular_when_zero"):
        return True
    parts = [dict(form.members).get(name) for name in names]
    return not all(isinstance(part, Fixed) and not part.value for part in parts)


@functools.lru_cache(1024)
def _analysis(form: Form) -> tuple[bool, Dependencies]:
    """Return whether `scatter` may send light into a range of directions, and what that answer rests on."""
    answer: set[bool] = set()
    dependencies = translate(_analyse, form.untextured(), staged(lambda found: answer.add(found)))[1].dependencies
    return answer.pop(), dependencies


@staged
def _analyse(memory: Pointer, _: Pointer, form: Form, report: Any) -> None:
    """Call `scatter` on unknown arguments. This is translated only to follow `u` through it, and never runs."""
    words: Any = memory.cast(F32)
    x, v, u = words[0], Vec3(*words.words(3)), Vec3(*(words + 3).words(3))
    vectors = dict.fromkeys(("point", "local_point", "normal", "geometric_normal", "tangent", "bitangent", "color"), v)
    numbers = {"t": x, "uv": (x, x), "uv2": (x, x), "alpha": x, "outside_ior": x, "primitive": memory.cast(I32)[0]}
    hit = call(Hit, **vectors, **numbers, front_face=x > 0.0)
    material = unpack(form, (words + 6).words(word_count(form)))
    scatter = invoke(material, "scatter", Scatter(TRIPLE, TRIPLE), call(Ray, v, v), hit, u)
    reflects = any(isinstance(number, Value) or number != 0.0 for number in scatter.attenuation)
    report(reflects and varies_with(scatter.direction, u))
