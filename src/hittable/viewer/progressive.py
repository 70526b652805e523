"""A view's frames: a coarse one at once, then larger ones, then ones with more and more samples."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.base_camera import BaseCamera
from hittable.film.film import Film
from hittable.images.passes import viewable
from hittable.images.tone import levels, shown
from hittable.integrators.albedo import AlbedoIntegrator
from hittable.rendering.render_job import Kind
from hittable.rendering.stopping import Stop
from hittable.viewer.camera_text import as_python, as_xml
from hittable.viewer.interactive_scene import InteractiveScene
from hittable.viewer.messages import Frame

_SAMPLED = ("picture", "alpha", "albedo")
_FIRST_PIXELS = 128 * 128
_FEWEST_PIXELS = 24 * 24
_BAND_PIXELS = 65536

# In seconds.
_COARSE_FRAME = 0.025
_DRAG_GAP = 0.04
_SHORTEST_ROUND, _LONGEST_ROUND = 0.1, 1.0


class _OrderStop(Stop):
    """Drops the samples in hand as soon as an order from the server is waiting."""

    interval = 0.002

    def __init__(self, has_order: Callable[[float], bool]) -> None:
        self._has_order = has_order

    @property
    def is_overdue(self) -> bool:
        return self._has_order(0.0)


class ProgressiveRenderer:
    """Renders a view progressively.

    `has_order(seconds)` waits up to that long for an order. If one comes, the frames yield None, and can be resumed.
    """

    def __init__(self, interactive: InteractiveScene, has_order: Callable[[float], bool]) -> None:
        self._job, self._controller, self._has_order = interactive.job, interactive.controller, has_order
        self._coarse_pixels: dict[str, float] = {}
        self._seconds = 0.0

    def frames(self, camera: BaseCamera, layer: str) -> Iterator[Frame | None]:
        """Yield a view's frames. The first comes whatever is waiting, or a long drag would show nothing."""
        job, full = self._job, self._job.settings.size
        kind = AlbedoIntegrator if layer == "albedo" else job.integrator
        goal = job.settings.samples if layer in _SAMPLED else 1
        facts = {"layer": layer, "xml": as_xml(camera), "python": as_python(camera), "goal": goal, "fullSize": full}
        own = type(self._controller.still)
        facts["standsInFor"] = None if type(camera) in (own, type(self._controller.camera)) else own.__name__

        def frame(pixels: NDArray[np.uint8], samples: int) -> Frame:
            size = pixels.shape[1::-1]
            progress = {"size": size, "samples": samples, "speed": math.prod(size) * samples / self._seconds}
            return Frame(facts | progress, pixels.tobytes())

        for number, size in enumerate(_ladder(full, self._coarse_pixels.get(layer, _FIRST_PIXELS))):
            started, self._seconds = time.perf_counter(), 0.0
            job.set_camera(camera, size)
            if layer in _SAMPLED:
                film = job.new_film(kind)
                pixels = yield from self._sampled(
                    kind, film, layer, 1, _OrderStop(self._has_order) if number else Stop()
                )
            else:
                values = job.geometry.traced([layer])[layer]
                self._seconds, pixels = time.perf_counter() - started, _rgba(viewable(layer, values))
            if number == 0:  # at most a doubling or a halving, since a compile or a busy moment says little
                ratio = _COARSE_FRAME / (time.perf_counter() - started)
                self._coarse_pixels[layer] = max(math.prod(size) * min(max(ratio, 0.5), 2.0), _FEWEST_PIXELS)
            yield frame(pixels, 1)
            if number == 0 and self._has_order(_DRAG_GAP):
                yield None
        samples = 1
        while samples < goal:
            seconds = min(max(self._seconds / 2, _SHORTEST_ROUND), _LONGEST_ROUND)
            samples = min(samples + max(int(samples * seconds / self._seconds), 1), goal)
            yield frame((yield from self._sampled(kind, film, layer, samples, _OrderStop(self._has_order))), samples)

    def _sampled(
        self, kind: Kind, film: Film, layer: str, samples: int, stop: Stop
    ) -> Generator[None, None, NDArray[np.uint8]]:
        """Bring a film up to so many samples and return its pixels, yielding whenever an order must be heard first."""
        while film.total < math.prod(film.size) * samples:
            started = time.perf_counter()
            self._job.sample(kind, film, samples, stop)
            self._seconds += time.perf_counter() - started
            if stop.is_overdue:
                yield
        bands = []
        for band in self._tone_mapped(film, layer):
            bands.append(band)
            if stop.is_overdue:
                yield
        return np.concatenate(bands)

    def _tone_mapped(self, film: Film, layer: str) -> Iterator[NDArray[np.uint8]]:
        """Yield a film's pixels in bands, since a large image takes longer than a drag should wait."""
        rgb, alpha = film.buffers().to_image()
        rows, is_transparent = max(_BAND_PIXELS // rgb.shape[1], 1), self._job.settings.transparent
        for start in range(0, len(rgb), rows):
            light, cover = (values[start : start + rows].astype(np.float32) for values in (rgb, alpha))
            if layer == "picture":
                yield _rgba(shown(light, cover if is_transparent else None, "srgb"))
            else:
                yield _rgba(viewable(layer, cover if layer == "alpha" else light))


def _ladder(full: tuple[int, int], first_pixels: float) -> Iterator[tuple[int, int]]:
    """Yield sizes that double up to the full one. A step that would be nearly that is not worth taking."""
    scale, limit = math.sqrt(first_pixels / math.prod(full)), 0.9
    while scale < limit:
        yield max(round(scale * full[0]), 1), max(round(scale * full[1]), 1)
        scale, limit = 2 * scale, 0.6
    yield full


def _rgba(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Make RGBA bytes from 1, 3 or 4 channels."""
    pixels = np.full((*values.shape[:2], 4), 255, np.uint8)
    pixels[..., : max(values.shape[2], 3)] = levels(values)
    return pixels
