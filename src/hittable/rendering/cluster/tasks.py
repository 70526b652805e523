"""What workers run. A task has no effect but its result, so Dask may run it again."""

import copy
import dataclasses
import threading
import time
import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker

from hittable.film.film import Floats, WorkUnit, sum_count
from hittable.film.tiling import pieces
from hittable.images.image import Image
from hittable.images.passes import LABELS
from hittable.integrators.rounds import Round
from hittable.integrators.wavefront_integrator import IntegratorProgram
from hittable.rendering.checkpoint.checkpoint import Checkpoint
from hittable.rendering.checkpoint.storage import CheckpointCopy
from hittable.rendering.cluster.payload import ScenePayload
from hittable.rendering.cluster.pickling import unpacked
from hittable.rendering.executors.executor import runner
from hittable.rendering.executors.threads import ThreadExecutor, Worker
from hittable.rendering.render_job import Kind, RenderJob
from hittable.rendering.settings import Settings
from hittable.rendering.stopping import Stop
from hittable.scene.scene import Scene

_catching = threading.Lock()


class Frame(NamedTuple):
    """The result of a frame's task. `image` is None if the frame needs another time slice.

    Its hittables and materials are numbers in `labelled_in`. `checkpoint` is None unless it has changed.
    """

    image: Image | None
    labels: list[list[int]]
    samples: tuple[int, int]
    checkpoint: CheckpointCopy | None
    messages: list[str]


def prepare(name: str, kind: Kind) -> None:
    _built(ScenePayload.named(name), kind)


def trace(name: str, kind: Kind, work: WorkUnit) -> tuple[Floats, float, list[str]]:
    """Return the sums of a work unit of any size within one round, the seconds that they took, and any warnings."""
    payload = ScenePayload.named(name)
    job, compiled = _built(payload, kind)
    worker = payload.once((kind, threading.get_ident()), lambda: Worker(compiled))
    current = Round()
    if rounds := compiled.rounds:  # the worker's other threads wait for it, so it takes them all
        run = runner(partial(ThreadExecutor, threads=job.threads, interval=1.0), lambda: None)
        current = rounds.prepared(rounds.containing(work.first_sample), run)
    sums, started = np.zeros((work.height, work.width, sum_count(compiled.planes))), time.perf_counter()
    x = y = 0
    for unit in pieces(work):
        if payload.is_withdrawn:
            break
        if unit.pixels is None:
            x, y = unit.x - work.x, unit.y - work.y
        part = worker.run(unit, current)
        assert part is not None  # nothing cancels it
        sums[y : y + unit.height, x : x + unit.width] += part
        x = (x + unit.width) % work.width  # where the next scattered pixels go
    return sums, time.perf_counter() - started, _warnings_of(job)


def render_frame(name: str, contents: bytes, saved: CheckpointCopy | None, seconds: float) -> Frame:
    """Render a frame. With a checkpoint, resume from it and sample only for about so many seconds."""
    payload = ScenePayload.named(name)
    scene, settings = unpacked(contents, payload.opened()[1])
    saved = copy.copy(saved)  # Dask may run the task again with the same object
    checkpoint = Checkpoint(saved, scene, settings) if saved else None
    job = payload.once(threading.get_ident(), RenderJob)  # Dask gives each of its threads a frame
    job.update(checkpoint.scene if checkpoint else scene, dataclasses.replace(settings, threads=1))
    stop = _TimeSlice(payload, seconds if checkpoint else np.inf)
    film = job.run(stop, checkpoint=checkpoint)
    saved = saved if saved and saved.has_changed else None
    samples, messages = film.sample_range(), _warnings_of(job)
    if stop.is_asked:
        return Frame(None, [], samples, saved, messages)
    image = job.to_image(film, _TimeSlice(payload, np.inf))
    numbers = {id(item): k for k, item in enumerate(labelled_in(scene, settings))}
    labels = [[numbers[id(item)] for item in items] for items in (image._ids.nodes, image.parts, image.materials)]
    image.objects = image.parts = image.materials = ()
    image._ids = dataclasses.replace(image._ids, nodes=())
    return Frame(image, labels, samples, saved, messages + _warnings_of(job))


def labelled_in(scene: Scene, settings: Settings) -> list[Any]:
    """List all that a frame's passes of ids may refer to, in the same order on every machine."""
    nodes = list(scene.world._with_descendants()) if set(LABELS) & set(settings.passes) else []
    materials = [node.material for node in nodes if node.material is not None]
    return [None, *nodes, *materials, *(material._first_row() for material in materials)]  # a cut may show the latter


class _TimeSlice(Stop):
    def __init__(self, payload: ScenePayload, seconds: float) -> None:
        self._payload, self._seconds, self._end = payload, seconds, np.inf

    def begin(self) -> None:
        self._end = time.monotonic() + self._seconds

    @property
    def is_asked(self) -> bool:
        return self._payload.is_withdrawn or time.monotonic() > self._end

    @property
    def is_overdue(self) -> bool:
        return self._payload.is_withdrawn


def _built(payload: ScenePayload, kind: Kind) -> tuple[RenderJob, IntegratorProgram]:
    def build() -> RenderJob:
        (scene, settings), _ = payload.opened()
        threads = get_worker().state.nthreads
        # The client traces the geometry passes and denoises.
        return RenderJob().update(scene, dataclasses.replace(settings, threads=threads, passes=(), denoise=False))

    job = payload.once("job", build)
    return job, payload.once(kind, lambda: job.program(kind))


def _warnings_of(job: RenderJob) -> list[str]:
    """Return the warnings about classes that produced NaN, for the client to give."""
    with _catching, warnings.catch_warnings(record=True, action="always") as caught:
        job.scene.accelerator.faults.warn()
    return [str(warning.message) for warning in caught or ()]
