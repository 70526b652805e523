"""The frames of `render --animate`."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hittable.cameras.swept_subject import framing_all
from hittable.cli.loading import apply_overrides, automatic_camera
from hittable.cli.outputs import MAX_FRAMES
from hittable.cli.scene_overrides import SceneOverrides
from hittable.errors import InvalidValueError
from hittable.formats.gltf.outline import read_duration
from hittable.formats.load import check_gltf, check_loadable, load_playback
from hittable.scene.scene import Scene

_ROUNDING = 0.01
"""A duration that passes a whole number of frames by no more than this share of one was only rounded up."""


def frame_count(file: Path, overrides: SceneOverrides, fps: float) -> int:
    """Return how many frames last as long as the animation. None is at its very end, so that a cycle loops evenly."""
    check_loadable(file)
    check_gltf(file, "animations", overrides.define)
    duration = read_duration(file, 0 if overrides.animation is None else overrides.animation)
    if duration * fps - _ROUNDING > MAX_FRAMES:
        cause = f"its animation lasts {duration:g} s, which is more than the limit of {MAX_FRAMES:,} frames"
        raise InvalidValueError(f"{file}: {cause}; lower --fps")
    return max(math.ceil(duration * fps - _ROUNDING), 1)


class AnimatedFile:
    """A file's scenes at some times. Where the camera is automatic, it is the same for all and has all in view.

    With a `step`, each scene moves to where it is so many seconds later, and is sharp by default.
    """

    def __init__(
        self,
        file: Path,
        overrides: SceneOverrides,
        settings: dict[str, Any],
        times: Sequence[float],
        step: float | None,
    ) -> None:
        self._file, self._overrides, self._times, self._step = file, overrides, times, step
        self._playback = load_playback(file, overrides.define, overrides.animation, overrides.variant)
        self.first = self._scene_at(times[0])
        self._framing = partial(automatic_camera, scene=self.first, overrides=overrides, settings=settings)

    def scenes(self) -> Iterator[Scene]:
        automatic = None
        for time in self._times:
            scene = self._scene_at(time)
            if scene.camera is None:
                automatic = automatic or framing_all(map(self._playback.scene_at, self._times), self._framing)
                scene.camera = automatic
            yield scene

    def _scene_at(self, time: float) -> Scene:
        scene = self._playback.scene_at(time, self._step and time + self._step)
        scene.settings["shutter"] = 0.0
        return apply_overrides(self._file, scene, self._overrides)
