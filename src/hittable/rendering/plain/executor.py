"""Taking an image's samples in plain Python, one after another on the caller's thread."""

import math
import random
import warnings
from collections.abc import Callable, Iterable
from typing import Self

import numpy as np

from hittable.cameras.camera import Camera
from hittable.cameras.clipped_camera import clipping_of, distance_at
from hittable.cameras.moving_camera import MovingCamera
from hittable.errors import HittableWarning, InvalidValueError
from hittable.fields.staleness import forget_stale
from hittable.film.film import Film, WorkUnit, sum_count
from hittable.film.filters import FILTERS
from hittable.geometry.moving import has_motion
from hittable.images.image import Image
from hittable.kernel import Ray, unit
from hittable.kernel.random_numbers import random_triple
from hittable.kernel.vec3 import as_vec3
from hittable.materials.lobes import WHITE
from hittable.rendering.executors.executor import Executor
from hittable.rendering.plain.integrators import radiance_function
from hittable.rendering.plain.scene_view import PlainSceneView
from hittable.rendering.plain.volumes import PlainVolumes
from hittable.rendering.render_job import Outcome
from hittable.rendering.sample_loop import Report, SampleLoop
from hittable.rendering.settings import Settings
from hittable.rendering.stopping import Stop
from hittable.scene.scene import Scene


def plain_outcome(scene: Scene, settings: Settings, stop: Stop, report: Report, **options: object) -> Outcome:
    """Render one image. `options` are the arguments of `render` that are not settings."""
    options |= {"passes": settings.passes, "denoise": settings.denoise, "device": settings.device != "cpu"}
    for name in [name for name, value in options.items() if value]:
        raise InvalidValueError(f"compiled=False renders only an image's colours, on one thread; leave out {name}")
    if settings.shutter and (isinstance(scene.camera, MovingCamera) or has_motion(scene.world)):
        raise InvalidValueError("compiled=False has no motion blur; give shutter=0")
    forget_stale()
    film = SampleLoop(PlainExecutor(scene, settings), settings, stop, report).run()
    if (film.counts < film.taken).any():
        warnings.warn("some samples were NaN or infinite, and were dropped", HittableWarning, stacklevel=1)
    samples = film.sample_range()
    image = Image(*film.drained(), transparent=settings.transparent) if samples[0] else None
    return Outcome(image, samples, not (stop.is_asked and samples[0] < settings.samples))


class PlainExecutor(Executor):
    """Seeds `random` and `numpy.random` for each sample, and gives them their state back at the end."""

    def __init__(self, scene: Scene, settings: Settings) -> None:
        super().__init__(Film(settings.size, 1, settings.transparent))
        self._camera = scene.camera or Camera.framing(scene, up=scene.up, aspect=settings.size[0] / settings.size[1])
        self._clipping = clipping_of(self._camera)
        volumes = PlainVolumes(scene, self._camera, settings.size, settings.integrator not in ("ao", "normals"))
        self._settings, self._radiance, self._view = (
            settings,
            radiance_function(settings),
            PlainSceneView(scene, volumes),
        )

    def __enter__(self) -> Self:
        self._states = random.getstate(), np.random.get_state()
        return self

    def __exit__(self, *_: object) -> None:
        random.setstate(self._states[0])
        np.random.set_state(self._states[1])

    def run(self, units: Iterable[WorkUnit], tick: Callable[[], None]) -> None:
        for work in units:
            sums = np.zeros((work.height, work.width, sum_count(1)))
            for row, column in np.ndindex(work.height, work.width):
                x, y = (work.x + column, work.y + row) if work.pixels is None else work.pixels[column].tolist()
                samples = [self._sample(x, y, work.first_sample + k) for k in range(work.samples)]
                sums[row, column] += np.sum([sample for sample in samples if math.isfinite(sum(sample))], axis=0)
                tick()
            self.film.add(work, sums)

    def _sample(self, x: int, y: int, number: int) -> tuple[float, ...]:
        """Return a sample's radiance, whether its camera ray missed, and a count of 1."""
        settings, (width, height), view = self._settings, self._settings.size, self._view
        random.seed(((settings.seed * height + y) * width + x) << 32 | number)
        np.random.seed(random.getrandbits(32))
        across, down = FILTERS[settings.filter](random_triple())
        place = (x + 0.5 + across) / width, (y + 0.5 + down) / height
        ray = Ray(*self._camera.ray_through(*place, width / height, random_triple()))
        if not any(ray.direction):
            return 0.0, 0.0, 0.0, 1.0, 1.0
        view.first_missed, view.weight = None, WHITE
        origin, direction = ray.origin, unit(ray.direction)
        if clipping := self._clipping:
            origin += distance_at(clipping.near, direction, clipping.axis) * direction
            view.first_t_max = distance_at(clipping.far - clipping.near, direction, clipping.axis)
        radiance = as_vec3(self._radiance(Ray(origin, direction), view))
        radiance *= view.weight
        if view.first_missed and settings.transparent:
            return 0.0, 0.0, 0.0, 1.0, 1.0
        scale = settings.clamp / max(radiance) if max(radiance) > settings.clamp else 1.0
        return *(radiance * scale), float(bool(view.first_missed)), 1.0
