"""The scenes of a glTF animation, from a file that is read once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hittable.formats.default_lighting import add_studio, needs_studio
from hittable.formats.gltf.animation import Animation
from hittable.formats.gltf.document import Document
from hittable.formats.gltf.lights import exposure_for, scaled_lights
from hittable.formats.gltf.model import Model
from hittable.formats.gltf.nodes import Pose
from hittable.formats.import_log import reading_model
from hittable.scene.scene import Scene

_TRIALS = (1 / 6, 1 / 2, 5 / 6)
"""The lighting is judged at these shares of the duration."""

_FEWEST_POSES, _MOST_POSES = 8, 256


class Playback:
    """A model with one of its animations. Exposure and default lighting are chosen for the whole, or would flicker."""

    def __init__(self, path: Path, animation: str | int, variant: str | int | None) -> None:
        self._warned: set[str] = set()
        with reading_model(path) as log:
            document = Document(path, log)
            self.animation = Animation.chosen(document, animation)
            self.model = Model(document, variant)
            poses = [self.pose_at(share * self.animation.duration) for share in _TRIALS]
            trials = [self.model.scene(pose, may_be_empty=True) for pose in poses if self.model.lights(pose)]
            self._exposure, self._has_lights = exposure_for(trials), bool(trials)
            log.drop_repeats(self._warned)
        for trial in trials:
            trial.lights = scaled_lights(trial.lights, self._exposure)
        self._is_left_dark = 2 * sum(map(needs_studio, trials)) > len(trials)

    def pose_at(self, time: float) -> Pose:
        return self.model.hierarchy.pose(self.animation.properties_at(time))

    def scene_at(self, time: float, until: float | None = None) -> Scene:
        """Return the scene at a time. With `until`, it moves to where it is then."""
        with self.reading():
            later = [] if until is None else list(map(self.pose_at, self._times(time, until)))
            scene = self.model.scene(self.pose_at(time), may_be_empty=True, later=later)
            scene.lights = scaled_lights(scene.lights, self._exposure)
        if self._has_lights and not self._is_left_dark:
            scene.background = None if scene.lights else 0.0  # a spot light that is scaled to 0 is off
        elif scene.lights or self._has_lights or needs_studio(scene):
            add_studio(scene)
        return scene

    def _times(self, start: float, end: float) -> list[float]:
        """Return even times after the start, enough of them to follow a wheel that rolls or a propeller's turns."""
        count = min(max(2 * self.animation.most_keyframes_between(start, end), _FEWEST_POSES), _MOST_POSES)
        return [start + (end - start) * k / count for k in range(1, count)] + [end]

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Name the file in the errors of a block that asks the model for a pose, and warn of what that skips."""
        document = self.model.document
        with reading_model(document.path) as document.log:
            yield
            document.log.drop_repeats(self._warned)
