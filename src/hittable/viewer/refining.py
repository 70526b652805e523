"""A view's frames: a coarse one at once, then larger ones, then ones with more and more samples."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.cameras.base_camera import BaseCamera
from hittable.film.film import Film, WorkUnit
from hittable.film.tiling import units
from hittable.images.passes import viewable
from hittable.images.tone import levels, shown
from hittable.rendering.executors.threads import ThreadExecutor
from hittable.viewer.camera_text import as_python, as_xml
from hittable.viewer.messages import Frame
from hittable.viewer.tracer import Tracer

_SAMPLED = ("picture", "alpha", "albedo")
_FIRST_PIXELS = 128 * 128
_FEWEST_PIXELS = 24 * 24
_TILE_PIXELS = 64 * 64
_BAND_PIXELS = 65536

# In seconds.
_COARSE_FRAME = 0.025
_DRAG_GAP = 0.04
_LONGEST_UNIT = 0.01
_SHORTEST_ROUND, _LONGEST_ROUND = 0.1, 1.0


class Refiner:
    """`is_called_away(seconds)` waits up to that long for an order. Work then yields None, and can be resumed."""

    def __init__(self, tracer: Tracer, is_called_away: Callable[[float], bool]) -> None:
        self._tracer, self._is_called_away = tracer, is_called_away
        self._coarse_pixels: dict[str, float] = {}
        self._traced, self._seconds = 0, 0.0

    def frames(self, camera: BaseCamera, layer: str) -> Iterator[Frame | None]:
        """The first comes whatever is waiting, or a long drag would show nothing."""
        tracer, full = self._tracer, self._tracer.settings.size
        goal = tracer.settings.samples if layer in _SAMPLED else 1
        facts = {"layer": layer, "xml": as_xml(camera), "python": as_python(camera), "goal": goal, "fullSize": full}
        facts["standsInFor"] = None if type(camera) is type(tracer.rig.camera) else type(tracer.rig.camera).__name__

        def frame(pixels: NDArray[np.uint8], samples: int) -> Frame:
            progress = {"size": pixels.shape[1::-1], "samples": samples, "speed": self._traced / self._seconds}
            return Frame(facts | progress, pixels.tobytes())

        for number, size in enumerate(_ladder(full, self._coarse_pixels.get(layer, _FIRST_PIXELS))):
            started, self._traced, self._seconds = time.perf_counter(), 0, 0.0
            if layer in _SAMPLED:
                executor = tracer.executor(camera, size, layer)
                pixels = yield from self._round(executor, layer, deque(units(size, 0, 1)), is_urgent=number == 0)
            else:
                values = tracer.geometry(camera, size, layer)
                self._traced, self._seconds = math.prod(size), time.perf_counter() - started
                pixels = _rgba(viewable(layer, values))
            if number == 0:  # at most a doubling or a halving, since a compile or a busy moment says little
                ratio = _COARSE_FRAME / (time.perf_counter() - started)
                self._coarse_pixels[layer] = max(math.prod(size) * min(max(ratio, 0.5), 2.0), _FEWEST_PIXELS)
            yield frame(pixels, 1)
            if number == 0 and self._is_called_away(_DRAG_GAP):
                yield None
        done = 1
        while done < goal:
            speed = self._traced / self._seconds
            seconds = min(max(self._seconds / 2, _SHORTEST_ROUND), _LONGEST_ROUND)
            end = min(done + max(int(seconds * speed / math.prod(full)), 1), goal)
            step = max(int(_LONGEST_UNIT * speed / tracer.threads / min(_TILE_PIXELS, math.prod(full))), 1)
            starts = range(done, end, step)
            pending = deque(unit for start in starts for unit in units(full, start, min(start + step, end)))
            pixels = yield from self._round(executor, layer, pending, is_urgent=False)
            yield frame(pixels, done := end)

    def _round(
        self, executor: ThreadExecutor, layer: str, pending: deque[WorkUnit], is_urgent: bool
    ) -> Generator[None, None, NDArray[np.uint8]]:
        def must_wait() -> bool:
            return not is_urgent and self._is_called_away(0.0)

        def taken() -> Iterator[WorkUnit]:
            while pending and not must_wait():
                self._traced += pending[0].slot_count
                yield pending.popleft()

        while pending:
            started = time.perf_counter()
            executor.run(taken(), lambda: None)
            self._seconds += time.perf_counter() - started
            if must_wait():
                yield
        bands = []
        for band in self._developed(executor.film, layer):
            bands.append(band)
            if must_wait():
                yield
        return np.concatenate(bands)

    def _developed(self, film: Film, layer: str) -> Iterator[NDArray[np.uint8]]:
        """In bands, since a large picture takes longer than a drag should wait."""
        rgb, alpha = film.buffers().to_image()
        rows, is_transparent = max(_BAND_PIXELS // rgb.shape[1], 1), self._tracer.settings.transparent
        for start in range(0, len(rgb), rows):
            light, cover = (values[start : start + rows].astype(np.float32) for values in (rgb, alpha))
            if layer == "picture":
                yield _rgba(shown(light, cover if is_transparent else None, "srgb"))
            else:
                yield _rgba(viewable(layer, cover if layer == "alpha" else light))


def _ladder(full: tuple[int, int], first_pixels: float) -> Iterator[tuple[int, int]]:
    """Sizes that double up to the full one. A step that would be nearly that is not worth taking."""
    scale, limit = math.sqrt(first_pixels / math.prod(full)), 0.9
    while scale < limit:
        yield max(round(scale * full[0]), 1), max(round(scale * full[1]), 1)
        scale, limit = 2 * scale, 0.6
    yield full


def _rgba(values: NDArray[Any]) -> NDArray[np.uint8]:
    """From 1, 3 or 4 channels."""
    pixels = np.full((*values.shape[:2], 4), 255, np.uint8)
    pixels[..., : max(values.shape[2], 3)] = levels(values)
    return pixels
