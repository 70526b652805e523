"""From scenes to the frames of an animation."""

import inspect
import os
from collections.abc import Generator, Iterable, Iterator, Sized
from pathlib import Path
from typing import Any

from hittable.errors import InvalidValueError
from hittable.fields.wording import brief, near_miss
from hittable.geometry.hittable import Hittable
from hittable.images.animation import check_numbering, numbered
from hittable.images.image import Image
from hittable.rendering.progress import showing
from hittable.rendering.render import checked_options, render
from hittable.rendering.render_job import Outcome, render_image
from hittable.rendering.settings import Settings, settings_for
from hittable.rendering.stopping import Stop
from hittable.scene.scene import Scene, as_scene


def render_frames(
    scenes: Iterable[Scene | Hittable],
    *,
    checkpoint: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool | None = None,
    **arguments: Any,
) -> Iterator[Image]:
    """An image of each scene, in order, for `save_animation`. Nothing is rendered until the first is asked for.

    scenes: scenes or hittables. A generator may change one scene and yield it again.
    checkpoint: stands for a file for each frame, numbered as `save_animation` numbers pictures.
    client: a `dask.distributed.Client`. Each of its threads then renders whole frames.

    The other arguments are those of `render`, and hold for each frame.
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
    frames = (as_scene("render_frames", scene) for scene in scenes)
    if client is None:
        return (
            render(frame, **given, checkpoint=_of_frame(path, k), progress=progress) for k, frame in enumerate(frames)
        )
    count = len(scenes) if isinstance(scenes, Sized) else None
    return _shown(outcomes(frames, given, path, client, Stop(), progress), count, progress)


def outcomes(
    scenes: Iterable[Scene],
    arguments: dict[str, Any],
    checkpoint: Path | None,
    client: Any,
    stop: Stop,
    progress: bool | None,
) -> Generator[Outcome, None, None]:
    """The arguments have been checked. After a stop it ends early."""
    frames = ((scene, settings_for(scene, arguments), _of_frame(checkpoint, k)) for k, scene in enumerate(scenes))
    if client is not None:
        from hittable.rendering.executors.dask.frames import frames_on  # Dask is optional

        yield from frames_on(client, frames, stop)
        return
    for frame in frames:
        outcome, faults = render_image(*frame, None, stop, progress)
        faults.warn()
        yield outcome
        if stop.is_asked:
            return


def _of_frame(checkpoint: Path | None, number: int) -> Path | None:
    return checkpoint and numbered(checkpoint, number)


def _shown(frames: Iterator[Outcome], count: int | None, progress: bool | None) -> Iterator[Image]:
    with showing(progress) as display:
        if count:
            display.report(0.0)
        for number, outcome in enumerate(frames, 1):
            display.report(number / count) if count else display.notice(f"frame {number} is done")
            assert outcome.image  # nothing asks for a stop
            yield outcome.image
