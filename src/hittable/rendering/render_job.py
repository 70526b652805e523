"""Everything that one render traces, from the picture's samples to its passes."""

import dataclasses
import math
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.film.denoising import denoised, require_denoiser
from hittable.film.film import Film
from hittable.images.image import Image
from hittable.images.objects import holders_in, uses_in
from hittable.integrators.guides import Guide
from hittable.integrators.pipeline import Pipeline
from hittable.rendering.checkpoint.checkpoint import Checkpoint
from hittable.rendering.checkpoint.fingerprint import Fingerprint
from hittable.rendering.executors.gpu import GpuExecutor
from hittable.rendering.executors.threads import Executor, ThreadExecutor
from hittable.rendering.geometry_passes import GeometryPasses
from hittable.rendering.progress import showing
from hittable.rendering.sample_loop import Report, SampleLoop
from hittable.rendering.settings import Settings
from hittable.rendering.stopping import GracefulStop, Stop
from hittable.runtime.faults import Faults
from hittable.runtime.gpu import Gpu
from hittable.runtime.threads import thread_count
from hittable.scene.scene import Scene

if TYPE_CHECKING:
    from hittable.rendering.executors.dask.connection import Connection

_MOST_GUIDE_SAMPLES = 64


class Outcome(NamedTuple):
    """`samples` is the fewest and the most of a pixel. `image` is None if a stop came before there was one to give."""

    image: Image | None
    samples: tuple[int, int]
    is_finished: bool


def render_image(
    scene: Scene, settings: Settings, checkpoint: Path | None, client: Any, stop: Stop, progress: bool | None
) -> tuple[Outcome, Faults]:
    """The arguments have been checked. The faults are the caller's to warn of."""
    if client is not None and settings.device != "cpu":
        raise InvalidValueError("a cluster's GPUs can render whole frames (render_frames), but not share one picture")
    with showing(progress) as display, ExitStack() as stack:
        saved = Checkpoint(checkpoint, Fingerprint.of(scene, settings)) if checkpoint else None
        job = RenderJob(scene, settings)
        if client is not None:
            from hittable.rendering.executors.dask.connection import Connection  # Dask is optional

            job.connection = stack.enter_context(Connection(client, (scene, settings)))
        film = job.film(display.report, stop, saved)
        samples = film.sample_range() if stop.wants_picture else (0, 0)
        if stop.is_asked and not samples[0]:
            return Outcome(None, samples, False), job.faults
        is_cut_short = stop.is_asked and samples[0] < settings.samples
        image = job.to_image(film, stop)
        return Outcome(image, samples, not (is_cut_short or (stop.is_asked and job.has_guides))), job.faults


class RenderJob:
    """Making one builds the scene and compiles all that is needed, so that no error waits until after the samples."""

    def __init__(self, scene: Scene, settings: Settings) -> None:
        self._settings, self._threads = settings, thread_count(settings.threads)
        self.connection: Connection | None = None  # a cluster, to take the samples in place of this machine's threads
        if settings.denoise:
            require_denoiser(self._threads)
        pipeline = Pipeline(scene, settings)
        self.faults, self._picture = pipeline.world.faults, pipeline.picture()
        guides = [Guide.ALBEDO_PASS] * ("albedo" in settings.passes) + [Guide.ALBEDO, Guide.NORMAL] * settings.denoise
        self._guides = {guide: pipeline.guide(guide) for guide in guides}
        self.has_guides = bool(guides)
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

    def film(self, report: Report, stop: Stop, checkpoint: Checkpoint | None = None) -> Film:
        exposure = SampleLoop(self._executor(None, stop), self._settings, report, stop, checkpoint)
        report(0.0)
        return exposure.run()

    def to_image(self, film: Film, stop: Stop) -> Image:
        """Uses the film up. After a stop there is no time to denoise, and the albedo pass gets few samples."""
        settings, samples = self._settings, int(np.clip(film.counts.max(), 1, _MOST_GUIDE_SAMPLES))
        image = Image(*self._picture_of(film, samples, stop), transparent=settings.transparent)
        passes = self._geometry.traced(self._threads) if self._geometry else {}
        if "albedo" in settings.passes:
            passes["albedo"] = self._guide(Guide.ALBEDO_PASS, samples, GracefulStop(stop)).drained()[0]
        image._passes = {name: passes[name] for name in settings.passes}
        image.objects, image._uses, image._holders = tuple(self._objects), self._uses, self._holders
        return image

    def _picture_of(self, film: Film, samples: int, stop: Stop) -> tuple[NDArray[Any], NDArray[Any]]:
        kinds = [Guide.ALBEDO, Guide.NORMAL] * self._settings.denoise
        guides = [self._guide(guide, samples, stop).buffers().rgb for guide in kinds if not stop.is_asked]
        if not guides or stop.is_asked:
            return film.drained()
        return denoised(film.buffers(), guides[0], guides[1], self._threads, self._blurs_background).to_image()

    def _guide(self, guide: Guide, samples: int, stop: Stop) -> Film:
        """Through the same places in each pixel as the picture's first samples."""
        settings = dataclasses.replace(self._settings, samples=samples, noise=0.0, time_limit=math.inf)
        return SampleLoop(self._executor(guide, stop), settings, lambda _: None, stop).run()

    def _executor(self, guide: Guide | None, stop: Stop) -> Executor:
        """For a guide, or else for the picture."""
        routine = self._picture if guide is None else self._guides[guide]
        if isinstance(device := self._pipeline.device, Gpu):
            return GpuExecutor(routine, self._settings.size, device)
        if self.connection is None or stop.is_asked:
            return ThreadExecutor(routine, self._settings.size, self._threads)
        from hittable.rendering.executors.dask.executor import DaskExecutor

        return DaskExecutor(self.connection, guide, Film(self._settings.size, routine.planes), stop)
