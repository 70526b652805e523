"""The render job, which `render`, the command line, the viewer and a cluster's workers all use."""

import dataclasses
import logging
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.camera import Camera
from hittable.cameras.moving_camera import MovingCamera
from hittable.compiler.targets.kernels import Kernel, recording
from hittable.fields.cached_property import cached_property
from hittable.fields.staleness import forget_stale
from hittable.film.denoising import denoised, require_denoiser
from hittable.film.film import Film
from hittable.images.image import Image
from hittable.integrators import integrator_for
from hittable.integrators.albedo import AlbedoIntegrator
from hittable.integrators.denoiser_guides import AlbedoGuide, NormalGuide
from hittable.integrators.rounds import Rounds
from hittable.integrators.wavefront_integrator import IntegratorProgram, WavefrontIntegrator
from hittable.rendering.checkpoint.checkpoint import Checkpoint
from hittable.rendering.checkpoint.retracing import differ, pixels_to_retrace, work_behind
from hittable.rendering.executors.executor import Executor
from hittable.rendering.executors.gpu import GpuExecutor
from hittable.rendering.executors.threads import ThreadExecutor
from hittable.rendering.geometry_passes import GeometryPasses
from hittable.rendering.sample_loop import Report, SampleLoop, UnconfirmedError
from hittable.rendering.settings import Settings
from hittable.rendering.stopping import GracefulStop, Stop
from hittable.runtime.gpu import Gpu
from hittable.runtime.names import device_named
from hittable.runtime.threads import thread_count
from hittable.scene.scene import Scene
from hittable.wavefront.compiled_scene import CompiledScene

Kind = type[WavefrontIntegrator]
MOST_AUXILIARY_SAMPLES = 64


class Outcome(NamedTuple):
    """The result of a render that may have been stopped.

    image: None if the stop came before every pixel had a sample.
    samples: the fewest and the most that a pixel has.
    """

    image: Image | None
    samples: tuple[int, int]
    is_finished: bool


class RenderJob:
    """A compiled scene and its settings, from which images are rendered.

    Give it a scene with `update`, move the camera with `set_camera`, and take samples with `run` or `sample`. Only
    what has changed is built again. `remote`, if set, makes the executors in place of this machine's threads.
    """

    def __init__(self) -> None:
        self.remote: Callable[[Kind, Film, Stop, Rounds | None], Executor] | None = None
        self._kernels: set[Kernel] = set()
        self._place: tuple[str, int] | None = None

    def update(self, scene: Scene, settings: Settings) -> "RenderJob":
        """Build and compile all that the settings need, so that no error waits until after the samples."""
        self.settings, self.threads, (width, height) = settings, thread_count(settings.threads), settings.size
        if settings.denoise:
            require_denoiser(self.threads)
        forget_stale()
        camera = scene.camera or Camera.framing(scene, up=scene.up, aspect=width / height)
        # A class's code may read a global that has changed since it was compiled in.
        if self._place != (settings.device, self.threads) or not all(x.dependencies.unchanged() for x in self._kernels):
            self.scene, self._kernels = CompiledScene(device_named(settings.device), self.threads), set()
            self._place = settings.device, self.threads
        self.integrator: Kind = integrator_for(settings.integrator)
        self._integrators: dict[Kind, WavefrontIntegrator] = {}
        self._guides: list[Kind] = [AlbedoGuide, NormalGuide] if settings.denoise else []
        for name in ("geometry", "_programs"):  # they hold the last scene's memory
            vars(self).pop(name, None)
        with recording(self._kernels):
            self.scene.update(scene, camera, settings.transparent, settings.shutter)
            self.set_camera(camera, settings.size)
            for kind in [self.integrator, *[AlbedoIntegrator] * ("albedo" in settings.passes), *self._guides]:
                self.program(kind)
            if set(settings.passes) - {"albedo"}:
                self.geometry.prepare(settings.passes)
        return self

    def warn(self, stacklevel: int = 3) -> None:
        """Warn of the faults that users' classes have had since the last call."""
        if self._place:
            for accelerator in filter(None, (self.scene.accelerator, self.scene.volumes.accelerator)):
                accelerator.faults.warn(stacklevel + 1)

    def set_camera(self, camera: BaseCamera, size: tuple[int, int]) -> None:
        """Change the camera and the image's size, and keep all else. Any size but the settings' is a preview."""
        self.scene.set_camera(camera, size, is_preview=size != self.settings.size)
        if self.scene.volumes.fog is not None:  # whose box has changed
            self._integrators = {}
        self._programs: dict[Kind, IntegratorProgram] = {}

    def program(self, kind: Kind) -> IntegratorProgram:
        if kind not in self._integrators:
            self._integrators[kind] = kind(self.scene, self.settings)
        if kind not in self._programs:
            self._programs[kind] = self._integrators[kind].compiled()
        if not self.scene.has_time and "Hit.time" in self._programs[kind].program.reads:
            self.scene.has_time, self._integrators, self._programs = True, {}, {}
            return self.program(kind)
        return self._programs[kind]

    @cached_property
    def geometry(self) -> GeometryPasses:
        return GeometryPasses(self.scene)

    def new_film(self, kind: Kind) -> Film:
        return Film(self.scene.size, self.program(kind).planes, self.settings.transparent)

    def sample(self, kind: Kind, film: Film, samples: int, stop: Stop) -> Film:
        """Bring each pixel of a film up to so many samples, or as far as a stop allows."""
        settings = dataclasses.replace(self.settings, samples=samples, noise=0.0, time_limit=math.inf)
        return SampleLoop(self._executor(kind, film, stop), settings, stop).run()

    def run(self, stop: Stop, report: Report = lambda _: None, checkpoint: Checkpoint | None = None) -> Film:
        """Sample the image until the settings' count, noise target or time limit is reached, or a stop."""
        if checkpoint:
            checkpoint.note_compiled(read for kernel in self._kernels for read in kernel.dependencies)
        while True:
            film = self.new_film(self.integrator)
            loop = SampleLoop(self._executor(self.integrator, film, stop), self.settings, stop, report, checkpoint)
            report(0.0)
            try:
                return loop.run()
            except UnconfirmedError:
                if not (checkpoint and self._confirm(checkpoint, film, stop)):
                    return film

    def _confirm(self, checkpoint: Checkpoint, film: Film, stop: Stop) -> bool:
        """Compare another release's film with our own samples, and start again if they differ. A stop gives False."""
        logging.getLogger("hittable").info("checking %s, which another release made", checkpoint.path)
        pixels, retraced = pixels_to_retrace(film), self.new_film(self.integrator)
        loop = SampleLoop(self._executor(self.integrator, retraced, stop), self.settings, stop)
        checkpoint.is_confirmed = loop.take(work_behind(film, pixels))
        if checkpoint.is_confirmed and differ(film, retraced, pixels):
            checkpoint.start_again()
        return checkpoint.is_confirmed

    def outcome(self, film: Film, stop: Stop) -> Outcome:
        """Make the image of a film that `run` gave, if a stop has left enough of it."""
        samples = film.sample_range() if stop.wants_image else (0, 0)
        if stop.is_asked and not samples[0]:
            return Outcome(None, samples, False)
        is_cut_short, image = stop.is_asked and samples[0] < self.settings.samples, self.to_image(film, stop)
        has_auxiliary = self.settings.denoise or "albedo" in self.settings.passes
        return Outcome(image, samples, not (is_cut_short or (stop.is_asked and has_auxiliary)))

    def to_image(self, film: Film, stop: Stop) -> Image:
        """Use a film up, and add the passes. After a stop there is no denoising, and the albedo gets few samples."""
        settings, samples = self.settings, int(np.clip(film.counts.max(), 1, MOST_AUXILIARY_SAMPLES))
        image = Image(*self._colors(film, samples, stop), transparent=settings.transparent)
        names = [name for name in settings.passes if name != "albedo"]
        passes = self.geometry.traced(names) if names else {}
        if "albedo" in settings.passes:
            passes["albedo"] = self._auxiliary(AlbedoIntegrator, samples, GracefulStop(stop)).drained()[0]
        image._passes = {name: passes[name] for name in settings.passes}
        if names:
            self.geometry.label(image)
        return image

    def _colors(self, film: Film, samples: int, stop: Stop) -> tuple[NDArray[Any], NDArray[Any]]:
        guides = [self._auxiliary(kind, samples, stop).buffers().rgb for kind in self._guides if not stop.is_asked]
        if not guides or stop.is_asked:
            return film.drained()
        return denoised(film.buffers(), guides[0], guides[1], self.threads, self.blurs_background).to_image()

    @property
    def blurs_background(self) -> bool:
        return _is_blurry(self.scene.camera, self.settings.shutter) and not self.settings.transparent

    def _auxiliary(self, kind: Kind, samples: int, stop: Stop) -> Film:
        return self.sample(kind, self.new_film(kind), samples, stop)

    def _executor(self, kind: Kind, film: Film, stop: Stop) -> Executor:
        if isinstance(self.scene.device, Gpu):
            return GpuExecutor(self.program(kind), film, self.scene.device)
        if self.remote and not stop.is_asked:
            return self.remote(kind, film, stop, self.program(kind).rounds)
        return ThreadExecutor(self.program(kind), film, self.threads, stop.interval)


def _is_blurry(camera: BaseCamera, shutter: float) -> bool:
    if isinstance(camera, MovingCamera):
        return shutter > 0.0 or _is_blurry(camera.start, shutter)
    return bool(getattr(camera, "aperture", 0))
