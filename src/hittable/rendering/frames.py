"""Rendering the frames of an animation."""

import inspect
import os
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path
from typing import Any

from hittable.errors import InvalidValueError
from hittable.fields.wording import brief, near_miss
from hittable.geometry.hittable import Hittable
from hittable.images.animation import check_numbering, numbered
from hittable.images.image import Image
from hittable.rendering.outcomes import frame_outcomes
from hittable.rendering.progress import showing
from hittable.rendering.render import checked_options, render, render_image
from hittable.rendering.render_job import Outcome, RenderJob
from hittable.rendering.settings import Settings, settings_for
from hittable.rendering.stopping import Stop
from hittable.scene.scene import Scene, as_scene


def render_frames(
    scenes: Iterable[Scene | Hittable | Iterable[Hittable]],
    *,
    checkpoint: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool | None = None,
    **arguments: Any,
) -> Iterator[Image]:
    """Render each scene in order, for `save_animation`. Nothing is rendered until the first is asked for.

    scenes: scenes or hittables. A generator may change one scene and yield it again.
    checkpoint: stands for a file for each frame, numbered as `save_animation` numbers images.
    client: a `dask.distributed.Client`. Each of its threads then renders whole frames.

    The other arguments are those of `render`, and hold for each frame. What stays the same is built only once.
    """
    if isinstance(scenes, Hittable | str) or not isinstance(scenes, Iterable):
        raise InvalidValueError(f"render_frames: scenes must be an iterable of scenes, not {brief(scenes)}")
    known = list(inspect.signature(render).parameters)[1:]
    for name in arguments.keys() - known:
        raise InvalidValueError(f"render_frames has no argument {name!r}{near_miss(name, known)}")
    if path := checked_options("render_frames", checkpoint, client, progress):
        check_numbering(path)
    given = {name: value for name, value in arguments.items() if value is not None}
    checked = Settings(**given)  # now, and so that an iterator of passes serves every frame
    given = {name: getattr(checked, name) for name in given}
    if client is not None and not checked.compiled:
        raise InvalidValueError("compiled=False renders on this machine alone; leave out client")
    frames = numbered_frames((as_scene("render_frames", scene) for scene in scenes), given, path)
    if client is None:
        job = RenderJob()
        return (render_image(job, *frame, None, progress) for frame in frames)
    count = len(scenes) if isinstance(scenes, Sized) else None
    return _shown(frame_outcomes(frames, client, Stop(), progress), count, progress)


def numbered_frames(
    scenes: Iterable[Scene], arguments: dict[str, Any], checkpoint: Path | None
) -> Iterator[tuple[Scene, Settings, Path | None]]:
    """Yield each scene with its settings and its own checkpoint."""
    for number, scene in enumerate(scenes):
        yield scene, settings_for(scene, arguments), checkpoint and numbered(checkpoint, number)


def _shown(frames: Iterator[Outcome], count: int | None, progress: bool | None) -> Iterator[Image]:
    with showing(progress) as display:
        if count:
            display.report(0.0)
        for number, outcome in enumerate(frames, 1):
            display.report(number / count) if count else display.notice(f"frame {number} is done")
            assert outcome.image  # nothing asks for a stop
            yield outcome.image
