"""Everything that one render traces, from the picture's samples to its passes."""

import dataclasses
import math

import numpy as np

from hittable.images.image import Image
from hittable.images.objects import holders_in, uses_in
from hittable.rendering.denoising import denoised, require_denoiser
from hittable.rendering.film import Floats
from hittable.rendering.geometry_passes import GeometryPasses
from hittable.rendering.guides import Guide
from hittable.rendering.pipeline import Pipeline
from hittable.rendering.sampling import Report, exposed
from hittable.rendering.settings import Settings
from hittable.scene.scene import Scene
from hittable.tracing.threads import thread_count

_MOST_GUIDE_SAMPLES = 64


class Shoot:
    """Making one builds the scene and compiles all that is needed, so that no error waits until after the samples."""

    def __init__(self, scene: Scene, settings: Settings) -> None:
        self._settings, self._threads = settings, thread_count(settings.threads)
        if settings.denoise:
            require_denoiser(self._threads)
        pipeline = Pipeline(scene, settings)
        self.faults, self._picture = pipeline.world.faults, pipeline.picture()
        guides = [Guide.ALBEDO_PASS] * ("albedo" in settings.passes) + [Guide.ALBEDO, Guide.NORMAL] * settings.denoise
        self._guides = {guide: pipeline.guide(guide) for guide in guides}
        self._blurs_background = bool(getattr(pipeline.camera, "aperture", 0)) and not settings.transparent
        self._geometry, self._objects, self._uses = None, [], []
        self._holders = holders_in(scene.world) if "object_id" in settings.passes else []
        if names := [name for name in settings.passes if name != "albedo"]:
            objects, ids = pipeline.world.visible_objects()
            self._geometry = GeometryPasses(pipeline.casting(ids), pipeline.camera, settings.size, names)
            if "object_id" in names:
                uses = uses_in(scene.world)
                self._objects, self._uses = objects, [uses[id(item)] for item in objects]
        self._pipeline = pipeline  # the programs point into its tables

    def image(self, report: Report) -> Image:
        settings = self._settings
        report(0.0)
        film = exposed(self._picture, settings, report)
        negative, samples = film.negative(), int(np.clip(film.counts.max(), 1, _MOST_GUIDE_SAMPLES))
        if settings.denoise:
            guides = self._guide(Guide.ALBEDO, samples), self._guide(Guide.NORMAL, samples)
            negative = denoised(negative, *guides, self._threads, self._blurs_background)
        image = Image(*negative.developed(), transparent=settings.transparent)
        passes = self._geometry.traced(self._threads) if self._geometry else {}
        if "albedo" in settings.passes:
            passes["albedo"] = self._guide(Guide.ALBEDO_PASS, samples).astype(np.float32)
        image._passes = {name: passes[name] for name in settings.passes}
        image.objects, image._uses, image._holders = tuple(self._objects), self._uses, self._holders
        return image

    def _guide(self, guide: Guide, samples: int) -> Floats:
        """Through the same places in each pixel as the picture's first samples."""
        settings = dataclasses.replace(self._settings, samples=samples, noise=0.0, time_limit=math.inf)
        return exposed(self._guides[guide], settings, lambda _: None).negative().rgb
