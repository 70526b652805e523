"""An animation on a cluster: a frame to each thread."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from hittable.files import reading
from hittable.images.objects import nodes_in
from hittable.rendering.checkpoint.checkpoint import Checkpoint
from hittable.rendering.checkpoint.fingerprint import Fingerprint
from hittable.rendering.executors.dask import tasks
from hittable.rendering.executors.dask.connection import Hire
from hittable.rendering.render_job import Outcome
from hittable.rendering.settings import Settings
from hittable.rendering.stopping import Stop
from hittable.scene.scene import Scene

_STINT = 60.0
"""Seconds after which a worker sends a frame's checkpoint back."""

_FRAMES_A_THREAD = 2


def frames_on(client: Any, frames: Iterable[tuple[Scene, Settings, Path | None]], stop: Stop) -> Iterator[Outcome]:
    """In order. Each frame comes with its checkpoint. After a stop it ends, with no frame in part."""
    waiting: deque[_Order] = deque()
    hire, code = None, b""

    def finished(leaving: int) -> Iterator[Outcome]:
        while hire and len(waiting) > leaving and not stop.is_asked:
            if outcome := waiting[0].outcome:
                waiting.popleft()
                yield outcome
            else:
                for order, result in hire.arrived():
                    order.take(result)

    with ExitStack() as stack:
        for scene, settings, path in frames:
            if hire is None or hire.packing.code() != code:  # a class may read a global that each frame sets
                yield from finished(0)
                stack.close()
                hire = stack.enter_context(Hire(client, (scene, settings)))
                code = hire.packing.code()
            waiting.append(_Order(hire, scene, settings, path))
            stop.begin()
            yield from finished(_FRAMES_A_THREAD * hire.threads - 1)
            if stop.is_asked:
                return
        yield from finished(0)


class _Order:
    """One frame, as its scene was when this was made."""

    def __init__(self, hire: Hire, scene: Scene, settings: Settings, path: Path | None) -> None:
        self.outcome: Outcome | None = None
        self._hire, self._contents = hire, hire.packing.referring((scene, settings))
        self._nodes: list[Any] = nodes_in(scene.world) if "object_id" in settings.passes else []
        self._checkpoint, self._saved = None, None
        if path:
            self._checkpoint = Checkpoint(path, Fingerprint.of(scene, settings))
            with reading(path):
                self._saved = path.read_bytes() if path.exists() else None
        self._submit()

    def take(self, frame: tasks.Frame) -> None:
        self._hire.complain(frame.complaints)
        if self._checkpoint and frame.checkpoint:
            self._saved = frame.checkpoint
            self._checkpoint.save_copy(frame.checkpoint)
        if frame.image is None:
            self._submit()
            return
        frame.image.objects = tuple(self._nodes[k] for k in frame.objects)
        frame.image._holders = [self._nodes[k] for k in frame.holders]
        self.outcome, self._saved = Outcome(frame.image, frame.samples, True), None

    def _submit(self) -> None:
        fingerprint = self._checkpoint.fingerprint if self._checkpoint else None
        task = partial(tasks.shoot_frame, self._hire.name, self._contents, fingerprint, self._saved)
        self._hire.submit(task, [self], [_STINT])
