"""Rendering images that a stop may cut short, here or on a cluster."""

from collections.abc import Generator, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from hittable.errors import InvalidValueError
from hittable.rendering.checkpoint.checkpoint import Checkpoint
from hittable.rendering.checkpoint.storage import CheckpointFile
from hittable.rendering.plain.executor import plain_outcome
from hittable.rendering.progress import showing
from hittable.rendering.render_job import Outcome, RenderJob
from hittable.rendering.settings import Settings
from hittable.rendering.stopping import Stop
from hittable.scene.scene import Scene


def render_outcome(
    job: RenderJob,
    scene: Scene,
    settings: Settings,
    checkpoint: Path | None,
    client: Any,
    stop: Stop,
    progress: bool | None,
) -> Outcome:
    """Render one image from validated arguments. The caller warns of the classes that produced NaN."""
    if client is not None and settings.device != "cpu":
        raise InvalidValueError("a cluster's GPUs can render whole frames (render_frames), but not share one image")
    with showing(progress) as display, ExitStack() as stack:
        if not settings.compiled:
            return plain_outcome(scene, settings, stop, display.report, checkpoint=checkpoint, client=client)
        saved = Checkpoint(stack.enter_context(CheckpointFile(checkpoint)), scene, settings) if checkpoint else None
        scene = saved.scene if saved else scene
        job.update(scene, settings)
        if client is not None:
            from hittable.rendering.cluster.connection import Connection  # Dask is optional
            from hittable.rendering.cluster.executor import DaskExecutor

            job.remote = partial(DaskExecutor, stack.enter_context(Connection(client, (scene, settings))))
        return job.outcome(job.run(stop, display.report, saved), stop)


def frame_outcomes(
    frames: Iterable[tuple[Scene, Settings, Path | None]], client: Any, stop: Stop, progress: bool | None
) -> Generator[Outcome, None, None]:
    """Render each scene with its settings and its checkpoint, from validated arguments. After a stop it ends early."""
    if client is not None:
        from hittable.rendering.cluster.frames import frames_on  # Dask is optional

        yield from frames_on(client, frames, stop)
        return
    job = RenderJob()
    for frame in frames:
        outcome = render_outcome(job, *frame, None, stop, progress)
        job.warn()
        yield outcome
        if stop.is_asked:
            return
