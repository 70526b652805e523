"""Turning one view's estimates into frames, with whatever exposure, tone map and denoising are wanted now."""

import time
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.film.film import Film
from hittable.images.passes import viewable
from hittable.images.tone import levels, shown
from hittable.viewer.messages import Display, Frame
from hittable.viewer.pose import Pose
from hittable.viewer.worker.interactive_scene import InteractiveScene
from hittable.viewer.worker.progressive import Estimate, ProgressiveRenderer

_BAND_PIXELS = 32768
_SAMPLING_PER_DENOISING = 2.0
"""How many times as long as it took to denoise is spent on sampling before the next time."""


class Refinement:
    """A layer from a pose, as it is refined. Showing what there is comes first, then denoising it, then sampling."""

    def __init__(self, interactive: InteractiveScene, renderer: ProgressiveRenderer, pose: Pose, layer: str) -> None:
        self.pose, self.layer, self.camera = pose, layer, interactive.controller.camera_at(pose)
        self.is_finished = False
        self._interactive, self._renderer, self._settings = interactive, renderer, interactive.job.settings
        self._estimates = renderer.estimates(self.camera, layer)
        self._latest: Estimate | None = None
        self._denoised: Estimate | None = None
        self._denoising: Generator[Estimate | None, None, None] | None = None
        self._denoising_began = self._denoising_due = 0.0
        self._shown: tuple[Estimate, Display] | None = None
        self._showing: Iterator[Frame | None] = iter(())

    def advance(self, display: Display) -> Frame | None:
        """Work until there is a frame. Returns None if an order is waiting, or if this display `is_finished`."""
        display, self.is_finished = display if self.layer == "picture" else Display(), False
        if not display.denoise:
            self.close()
        while True:
            for frame in self._showing:
                return frame
            best = self._denoised if display.denoise and self._denoised else self._latest
            if best and (best, display) != self._shown:
                self._showing, self._shown = self._frame(best, display, self._shown is None), (best, display)
            elif not (self._denoise() if display.denoise and self._is_denoising_due() else self._sample()):
                return None

    def close(self) -> None:
        """End any denoising that is under way."""
        if self._denoising:
            self._denoising.close()
        self._denoising = None

    def _sample(self) -> bool:
        """Return whether there is a new estimate."""
        for estimate in self._estimates:
            self._latest = estimate or self._latest
            return estimate is not None
        self.is_finished = True
        return False

    def _is_denoising_due(self) -> bool:
        latest = self._latest
        if (
            not latest
            or latest.size != self._settings.size
            or (self._denoised and self._denoised.samples == latest.samples)
        ):
            return False
        return latest.samples == self._settings.samples or self._renderer.seconds >= self._denoising_due

    def _denoise(self) -> bool:
        """Return whether there is a new denoised estimate."""
        assert self._latest
        if not (denoising := self._denoising):
            denoising, self._denoising_began = self._renderer.denoised(self._latest), time.perf_counter()
        self._denoising = None  # one that fails is not resumed
        if not (estimate := next(denoising)):
            self._denoising = denoising
            return False
        seconds = time.perf_counter() - self._denoising_began
        self._denoised, self._denoising_due = estimate, self._renderer.seconds + _SAMPLING_PER_DENOISING * seconds
        return True

    def _frame(self, estimate: Estimate, display: Display, is_urgent: bool) -> Iterator[Frame | None]:
        """Make a frame in bands, since a large one takes longer than a drag should wait. Yields None for an order."""
        width, height = estimate.size
        pixels, step = np.full((height, width, 4), 255, np.uint8), max(_BAND_PIXELS // width, 1)
        for top in range(0, height, step):
            if top and not is_urgent and self._renderer.has_order(0.0):
                yield None
            rows = slice(top, min(top + step, height))
            colors = self._colors(estimate, rows, display)
            pixels[rows, :, : max(colors.shape[2], 3)] = levels(colors)
        facts: dict[str, Any] = self._interactive.code(self.camera, self.pose, self.layer, display)
        facts |= {"layer": self.layer, "size": estimate.size, "fullSize": self._settings.size}
        facts |= {"samples": estimate.samples, "goal": self._renderer.goal(self.layer), "speed": estimate.speed}
        facts |= {"exposure": display.exposure, "toneMap": display.tone_map, "denoise": estimate is self._denoised}
        yield Frame(facts, pixels.tobytes())

    def _colors(self, estimate: Estimate, rows: slice, display: Display) -> Any:
        """Return some rows as display colours, with 1, 3 or 4 channels."""
        values = estimate.values
        if isinstance(values, np.ndarray):
            return values[rows]
        rgb, alpha = _rows_of(values, rows) if isinstance(values, Film) else (each[rows] for each in values)
        if self.layer != "picture":
            return viewable(self.layer, alpha if self.layer == "alpha" else rgb)
        with np.errstate(over="ignore"):
            exposed = rgb * np.float32(2.0**display.exposure)
        return shown(exposed, alpha if self._settings.transparent else None, display.tone_map)


def _rows_of(film: Film, rows: slice) -> Iterator[NDArray[np.float32]]:
    """Yield the colours and the alpha of some of a film's rows."""
    width = film.size[0]
    y, x = np.mgrid[rows, :width].reshape(2, -1)
    for each in film.buffers(np.column_stack([x, y])).to_image():
        yield each.reshape(-1, width, *each.shape[1:]).astype(np.float32)
