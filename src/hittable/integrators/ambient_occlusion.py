"""What the `normals` and `ao` integrators do at a surface."""

from typing import Any

from hittable.compiler.intrinsics.memory import Pointer
from hittable.compiler.objects.forms import Form
from hittable.kernel import Vec3, sample_cosine
from hittable.sampling import sampler
from hittable.wavefront.job import JOB
from hittable.wavefront.vertex import add_shadow, is_caught, slips_through, vertex_of
from hittable.wavefront.wave import Features, Wave, deposit, each_sorted, wave_in


def show_normals(first: Pointer, second: Pointer, form: Form, features: Features) -> None:
    each_sorted(wave_in(second), first.cast(JOB)[0], _show_normal, form, features)


def _show_normal(item: Any, wave: Wave, job: Any, form: Form, features: Features) -> None:
    vertex = vertex_of(item, job, form, features)
    if not slips_through(vertex, wave, features):
        deposit(wave, vertex.path.slot, 0.5 * (vertex.hit.normal + 1.0))


def show_occlusion(first: Pointer, second: Pointer, form: Form, features: Features) -> None:
    each_sorted(wave_in(second), first.cast(JOB)[0], _show_occlusion, form, features)


def _show_occlusion(item: Any, wave: Wave, job: Any, form: Form, features: Features) -> None:
    vertex = vertex_of(item, job, form, features)
    if not slips_through(vertex, wave, features) and not is_caught(vertex):
        path = vertex.path
        # About the true normal: a smooth mesh would otherwise occlude itself.
        direction = sample_cosine(vertex.hit.geometric_normal, sampler.uniforms(path.key, path.order, sampler.SCATTER))
        origin = item.surface.point + item.surface.error * vertex.hit.geometric_normal
        add_shadow(wave, origin, direction, job.ao_distance, Vec3(1.0, 1.0, 1.0), path.slot)
