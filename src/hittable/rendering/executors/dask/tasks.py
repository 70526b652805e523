"""What workers run. A task has no effect but its result, so Dask may run it again."""

import dataclasses
import tempfile
import threading
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from distributed import get_worker

from hittable.errors import HittableError
from hittable.film.film import Floats, WorkUnit, sum_count
from hittable.film.tiling import pieces
from hittable.images.image import Image
from hittable.images.objects import nodes_in
from hittable.integrators.guides import Guide
from hittable.integrators.pipeline import Pipeline
from hittable.rendering.checkpoint.checkpoint import Checkpoint
from hittable.rendering.checkpoint.fingerprint import Fingerprint
from hittable.rendering.executors.dask.payload import ScenePayload
from hittable.rendering.executors.dask.pickling import unpacked
from hittable.rendering.executors.threads import IntegratorProgram, Worker
from hittable.rendering.render_job import RenderJob
from hittable.rendering.stopping import Stop
from hittable.runtime.faults import Faults

_catching = threading.Lock()


class Traced(NamedTuple):
    sums: Floats
    seconds: float
    complaints: list[str]


class Frame(NamedTuple):
    """`image` is None if the frame needs another stint. Its hittables are numbers, in the order of `nodes_in`.

    `checkpoint` is None unless there is more in it than was sent.
    """

    image: Image | None
    objects: list[int]
    holders: list[int]
    samples: tuple[int, int]
    checkpoint: bytes | None
    complaints: list[str]


def prepare(name: str, guide: Guide | None) -> None:
    _built(ScenePayload.named(name), guide)


def trace(name: str, guide: Guide | None, work: WorkUnit) -> Traced:
    """Of the picture, or of a guide."""
    payload = ScenePayload.named(name)
    pipeline, routine = _built(payload, guide)
    worker = payload.once((guide, threading.get_ident()), lambda: Worker(routine))
    sums, started = np.zeros((work.height, work.width, sum_count(routine.planes))), time.perf_counter()
    x = y = 0
    for unit in pieces(work):
        if payload.is_withdrawn:
            break
        if unit.places is None:
            x, y = unit.x - work.x, unit.y - work.y
        part = worker.run(unit)
        assert part is not None  # nothing stops a worker's program
        sums[y : y + unit.height, x : x + unit.width] += part
        x = (x + unit.width) % work.width  # where the next scattered pixels go
    return Traced(sums, time.perf_counter() - started, _complaints(pipeline.world.faults))


def render_frame(
    name: str, contents: bytes, fingerprint: Fingerprint | None, saved: bytes | None, seconds: float
) -> Frame:
    """With a fingerprint it resumes from `saved`, and samples for about `stint` seconds before it gives that back."""
    payload = ScenePayload.named(name)
    scene, settings = unpacked(contents, payload.opened()[1])
    job = RenderJob(scene, dataclasses.replace(settings, threads=1))  # Dask gives each of its threads a frame
    stop = _TimeSlice(payload, seconds if fingerprint else np.inf)
    if fingerprint is None:
        film = job.film(lambda _: None, stop)
    else:
        with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as folder:
            path = Path(folder) / "frame.ckpt"
            if saved:
                path.write_bytes(saved)
            film = job.film(lambda _: None, stop, checkpoint := Checkpoint(path, fingerprint))
            if checkpoint.failure:  # the next stint would only repeat this one
                raise HittableError(f"the worker at {get_worker().address} failed: {checkpoint.failure}")
            saved = path.read_bytes() if checkpoint.saves else None
    samples, complaints = film.sample_range(), _complaints(job.faults)
    if stop.is_asked:
        return Frame(None, [], [], samples, saved, complaints)
    image = job.to_image(film, _TimeSlice(payload, np.inf))
    numbers = {id(node): k for k, node in enumerate(nodes_in(scene.world))} if image.objects else {}
    objects, holders = (
        [numbers[id(node)] for node in nodes] if numbers else [] for nodes in (image.objects, image._holders)
    )
    image.objects, image._holders = (), []
    return Frame(image, objects, holders, samples, saved, complaints + _complaints(job.faults))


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


def _built(payload: ScenePayload, guide: Guide | None) -> tuple[Pipeline, IntegratorProgram]:
    def build() -> tuple[Pipeline, IntegratorProgram]:
        (scene, settings), _ = payload.opened()
        pipeline = Pipeline(scene, dataclasses.replace(settings, threads=get_worker().state.nthreads))
        return pipeline, pipeline.picture()

    pipeline, picture = payload.once("pipeline", build)
    return pipeline, picture if guide is None else payload.once(guide, lambda: pipeline.guide(guide))


def _complaints(faults: Faults) -> list[str]:
    """The warnings, for the client to give."""
    with _catching, warnings.catch_warnings(record=True, action="always") as caught:
        faults.warn()
    return [str(warning.message) for warning in caught or ()]
