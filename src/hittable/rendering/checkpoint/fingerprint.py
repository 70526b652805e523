"""Identifying the render that a checkpoint belongs to. Changing what the digests cover invalidates users' files."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from hittable.fields.dependencies import Read
from hittable.fields.staleness import forget_stale
from hittable.geometry.nesting import composites_in, recursing
from hittable.rendering.checkpoint import version_1
from hittable.rendering.checkpoint.compiled_values import first_change, record_of
from hittable.rendering.checkpoint.derived_values import derived_digests
from hittable.rendering.checkpoint.scene_digest import SceneDigest
from hittable.rendering.settings import Settings
from hittable.scene.scene import Scene

_SETTINGS = ("size", "bounces", "integrator", "seed", "filter", "clamp", "ao_distance", "transparent", "shutter")
"""The settings that change what a sample brings."""


class Fingerprint:
    """All that decides an image: the settings, the scene, and what the user's own classes compute and compile in."""

    def __init__(self, scene: Scene, settings: Settings) -> None:
        forget_stale()
        self._scene, self._settings, contents = scene, _stored(settings), SceneDigest()
        with recursing("checkpoint: the scene is", composites_in(scene.world)[1]):
            own = [] if isinstance(settings.integrator, str) else [settings.integrator]
            self._digest = contents.of([scene, *own] if own else scene).hex()
        self._classes, self._derived = list(contents.classes), derived_digests(contents)

    def header(self, reads: Iterable[Read]) -> dict[str, Any]:
        """Return its keys of a checkpoint's header, given what the scene's kernels read."""
        compiled = record_of(self._classes, reads)
        return {"settings": self._settings, "scene": self._digest, "derived": self._derived, "compiled": compiled}

    def difference_from(self, header: Mapping[str, Any]) -> str | None:
        """Say what a checkpoint was made with. A setting that it is too old to know had its default."""
        for name, value in (_stored(Settings()) | header["settings"]).items():
            if name not in self._settings or value != self._settings[name]:
                return f"{ascii(name)[1:-1]}={value!r}, not {self._settings.get(name)!r}"
        if header["version"] == 1:
            return version_1.difference_from(header, self._scene)
        if header["scene"] != self._digest:
            return "another scene"
        if change := first_change(header["compiled"], self._classes):
            return change
        for cls, ours, theirs in zip(self._classes, self._derived, header["derived"], strict=True):
            for name in ours:
                if name in theirs and ours[name] != theirs[name]:
                    return f"another value of {cls.__name__}.{name}"
        return None


def _stored(settings: Settings) -> dict[str, Any]:
    """Return the settings as JSON gives them back."""
    values = {name: getattr(settings, name) for name in _SETTINGS} | {"size": list(settings.size)}
    values["integrator"] = settings.integrator if isinstance(settings.integrator, str) else "a class of your own"
    return {name: None if value == math.inf else value for name, value in values.items()}
