"""The environment light: sampling a scene's background, and adding what a ray that hits nothing sees."""

import math
from typing import Any

from hittable.accel.accelerator import Accelerator
from hittable.accel.layouts import MISS
from hittable.accel.rays import times, transposed_times
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.objects.methods import NUMBER, TRIPLE, invoke
from hittable.compiler.targets.parameters import Matrix, Struct
from hittable.fields.plugin import provides
from hittable.kernel import Vec3
from hittable.lights.background import TO_LOCAL, Background
from hittable.runtime.queues import Item
from hittable.wavefront import media
from hittable.wavefront.lights.light_sampler import LightSampler, top_probability
from hittable.wavefront.lights.mis import power_heuristic
from hittable.wavefront.object_rows import ObjectRows
from hittable.wavefront.wave import Wave, add_radiance, check_finite, is_nonzero


class EnvironmentLight(Struct):
    """A background, in whose frame y is up. Unless it `is_seen`, camera rays find it transparent."""

    background: ObjectRows
    to_local: Matrix
    is_seen: bool

    @classmethod
    def of(cls, background: Background, up: str, is_seen: bool, accelerator: Accelerator) -> "EnvironmentLight":
        return cls(ObjectRows.of([background], accelerator), TO_LOCAL[up], is_seen)

    @property
    def title(self) -> str:
        return self.background.form.title

    @property
    def can_be_sampled(self) -> bool:
        return all(provides(self.background.form.cls, method) for method in ("sample", "pdf"))


def radiance_toward(environment: EnvironmentLight, direction: Vec3) -> Any:
    return invoke(environment.background[0], "radiance", TRIPLE, times(environment.to_local, direction))


def sample_environment(item: Item, wave: Wave, environment: EnvironmentLight, index: int) -> None:
    """Fill in the light sample of a vertex that chose the light at `index`, which is the environment."""
    light, background = item.light, environment.background[0]
    if light.index == index:
        direction, pdf = invoke(background, "sample", (TRIPLE, NUMBER), wave.sampler(item).get_3d("light"))
        radiance = invoke(background, "radiance", TRIPLE, direction)
        if check_finite(wave, item.slot, background, direction, radiance) and pdf > 0.0:
            light.target, light.is_distant = transposed_times(environment.to_local, direction), 1
            light.value, light.pdf = radiance * (1.0 / (pdf * light.probability)), pdf * light.probability


def add_environment(item: Item, wave: Wave, environment: EnvironmentLight, sampler: LightSampler | None) -> None:
    """Add the environment's radiance to a path that missed. `sampler` is given if it samples the environment too."""
    if item.ray.placement != MISS:
        return
    background, direction = environment.background[0], times(environment.to_local, item.ray.direction)
    radiance = invoke(background, "radiance", TRIPLE, direction)
    pdf = 0.0 if sampler is None else invoke(background, "pdf", NUMBER, direction)
    if check_finite(wave, item.slot, background, radiance, pdf):
        arriving = from_infinity(item, wave, radiance, pdf, environment.is_seen, sampler)
        is_camera_ray = item.depth == 0
        if is_camera_ray | is_nonzero(abs(arriving)):
            add_radiance(wave, item.slot, arriving, item.throughput.y if is_camera_ray else 0.0)


def from_infinity(
    item: Item, wave: Wave, radiance: Vec3, pdf: float, is_seen: bool, sampler: LightSampler | None
) -> Vec3:
    """Return what a distant light's radiance brings to a path that missed, with its MIS weight if it is sampled."""
    arriving: Vec3 = item.throughput * radiance
    if not is_seen:
        arriving = where(item.depth == 0, Vec3(0.0, 0.0, 0.0), arriving)
    if sampler is not None:
        arriving *= power_heuristic(item.bsdf_pdf, pdf * top_probability(sampler))
    if wave.carries(media.MEDIA):
        arriving = media.absorbed(arriving, media.absorption_in(item.media), math.inf)
    return arriving
