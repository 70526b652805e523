"""The stage that fills the columns of a material's fields, from its row and its textures."""

from typing import Any

from hittable.compiler.codegen.dtypes import F32
from hittable.compiler.codegen.structures import Record, staged
from hittable.compiler.frontend.interpreter import call
from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Form, Part, pack, unpack, word_count
from hittable.compiler.objects.methods import TRIPLE, all_finite, invoke
from hittable.kernel import Vec3, dot, reflect, unit
from hittable.kernel.hit import Hit
from hittable.runtime.faults import fault_number
from hittable.wavefront.hit_record import hit_on
from hittable.wavefront.job import JOB
from hittable.wavefront.wave import Wave, drop, each_sorted, wave_in

LUMINANCE = Vec3(0.2126, 0.7152, 0.0722)
_LOWEST_REFLECTION = 0.05


def material_in(form: Form, job: Any, row: int, hit: Hit) -> tuple[Any, bool]:
    """The material with its textures' values at the hit, and whether those were all finite."""
    return _textured(form, (job.material_words + row).words(word_count(form)), job.faults, hit)


@staged
def _textured(form: Form, words: list[Any], faults: Pointer, hit: Any) -> tuple[Any, Any]:
    all_sound: Any = True

    def value(texture: Record, part: Part) -> Any:
        nonlocal all_sound
        result, is_sound = call(_texture_value, texture, hit, part is F32, faults)
        all_sound &= is_sound
        return result

    return unpack(form, words, value), all_sound


def _texture_value(texture: Any, hit: Hit, is_scalar: bool, faults: Pointer) -> tuple[Any, bool]:
    color = invoke(texture, "value_at", TRIPLE, hit)
    is_sound = all_finite(color)
    if not is_sound:
        faults[fault_number(texture)] = 1
        color = Vec3(0.5, 0.5, 0.5)
    grey = color.x if color.x == color.y == color.z else dot(color, LUMINANCE)
    return grey if is_scalar else color, is_sound


def fill(first: Pointer, second: Pointer, form: Form, smooth: bool) -> None:
    each_sorted(wave_in(second), first.cast(JOB)[0], _fill, form, smooth)


def _fill(item: Any, wave: Wave, job: Any, form: Form, smooth: bool) -> None:
    direction = item.ray.direction
    hit = hit_on(item.surface, direction, item.ray.t, job.shift, smooth)
    material, is_sound = material_in(form, job, item.row, hit)
    if not is_sound:
        drop(wave, item.state.slot)
    item.set_words("fields", pack(form.untextured(), material))
    item.weight = 1.0
    if material.normal_map is not None:
        normal = _mapped_normal(material.normal_map, direction, hit)
        item.surface.shading = normal if hit.front_face else -normal


def _mapped_normal(color: Vec3, direction: Vec3, hit: Hit) -> Vec3:
    """Facing the ray, and bent back until a mirror's reflection clears the true surface."""
    x, y, z = 2.0 * color - 1.0
    normal = unit((x * hit.tangent + y * hit.bitangent) * (1.0 if hit.front_face else -1.0) + max(z, 1e-3) * hit.normal)
    mirrored = reflect(direction, normal)
    lowest = min(-0.9 * dot(direction, hit.geometric_normal), _LOWEST_REFLECTION)
    height = dot(mirrored, hit.geometric_normal)
    if height < lowest:
        level = mirrored - height * hit.geometric_normal
        normal = unit(unit(level + lowest * hit.geometric_normal) - direction)
    return normal if all_finite(normal) else hit.normal
