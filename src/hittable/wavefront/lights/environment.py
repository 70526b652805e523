"""The environment light: sampling a scene's background, and adding what a ray that hits nothing sees."""

import math
from typing import Any

from hittable.accel.accelerator import Accelerator
from hittable.accel.layouts import MISS
from hittable.accel.rays import times, transposed_times
from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.objects.methods import NUMBER, TRIPLE, has, has_outdated, invoke
from hittable.compiler.targets.parameters import Matrix, Struct
from hittable.fields.methods import is_outdated, provides
from hittable.kernel import Vec3, sample_sphere
from hittable.lights.background import TO_LOCAL, Background
from hittable.runtime.queues import Item
from hittable.wavefront import media
from hittable.wavefront.lights.light_sampler import LightSampler
from hittable.wavefront.lights.mis import balance_heuristic
from hittable.wavefront.object_rows import ObjectRows
from hittable.wavefront.path_state import read_column
from hittable.wavefront.specular_chain import CHAIN, weight_after_chain
from hittable.wavefront.wave import Wave, add_radiance, check_finite, coverage_of, is_nonzero

_UNIFORM_PDF = 0.25 / math.pi
_UNIFORM_SHARE = 0.25
"""An outdated `sample` may never give directions that are now bright, so this share is uniform (defensive sampling)."""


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
        cls = self.background.form.cls
        return provides(cls, "pdf") and (provides(cls, "sample") or is_outdated(cls, "sample"))


def radiance_toward(environment: EnvironmentLight, direction: Vec3) -> Any:
    return invoke(environment.background[0], "radiance", TRIPLE, times(environment.to_local, direction))


def sample_background(background: Any, u: Vec3) -> Any:
    """Return a direction in the background's frame, and its pdf."""
    if has(background, "sample"):
        return invoke(background, "sample", (TRIPLE, NUMBER), u)
    if not (has_outdated(background, "sample") and has(background, "pdf")):
        return sample_sphere(u), _UNIFORM_PDF
    if u.x < 1.0 - _UNIFORM_SHARE:
        direction = invoke(background, "sample", (TRIPLE, NUMBER), Vec3(u.x / (1.0 - _UNIFORM_SHARE), u.y, u.z))[0]
    else:
        direction = sample_sphere(Vec3((1.0 - u.x) / _UNIFORM_SHARE, u.y, u.z))
    return direction, background_pdf(background, direction)


def background_pdf(background: Any, direction: Vec3) -> Any:
    """Return the pdf with which `sample_background` gives a direction."""
    if not (has(background, "pdf") and (has(background, "sample") or has_outdated(background, "sample"))):
        return _UNIFORM_PDF
    pdf = invoke(background, "pdf", NUMBER, direction)
    return pdf if has(background, "sample") else (1.0 - _UNIFORM_SHARE) * pdf + _UNIFORM_SHARE * _UNIFORM_PDF


def sample_environment(item: Item, wave: Wave, environment: EnvironmentLight, index: int) -> None:
    """Fill in the light sample of a vertex that chose the light at `index`, which is the environment."""
    light, background = item.light, environment.background[0]
    if light.index == index:
        direction, pdf = sample_background(background, wave.sampler(item).get_3d("light"))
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
    pdf = 0.0 if sampler is None else background_pdf(background, direction) * sampler.environment_probability
    if check_finite(wave, item.slot, background, radiance, pdf):
        arriving = from_infinity(item, wave, radiance, pdf, environment.is_seen, sampler is not None)
        is_camera_ray = item.depth == 0
        if is_camera_ray | is_nonzero(abs(arriving)):
            add_radiance(wave, item.slot, arriving, coverage_of(wave, item.throughput) if is_camera_ray else 0.0)


def from_infinity(item: Item, wave: Wave, radiance: Vec3, pdf: float, is_seen: bool, is_sampled: bool) -> Vec3:
    """Return what a distant light's radiance brings to a path that missed, with its MIS weight if it is sampled."""
    arriving: Vec3 = item.throughput * radiance
    if not is_seen:
        arriving = where(item.depth == 0, Vec3(0.0, 0.0, 0.0), arriving)
    if is_sampled:
        weight = balance_heuristic(item.bsdf_pdf, pdf)
        arriving *= weight_after_chain(item, wave, radiance, math.inf, weight) if wave.carries(CHAIN) else weight
    if wave.carries(media.MEDIA):
        arriving = media.absorbed(arriving, media.absorption_in(read_column(item, media.MEDIA)), math.inf)
    return arriving
