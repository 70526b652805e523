"""An animation on a cluster: a frame to each thread."""

import dataclasses
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from hittable.errors import FileError
from hittable.rendering.checkpoint.storage import CheckpointCopy, CheckpointFile
from hittable.rendering.cluster import tasks
from hittable.rendering.cluster.connection import Connection
from hittable.rendering.render_job import Outcome
from hittable.rendering.settings import Settings
from hittable.rendering.stopping import Stop
from hittable.scene.scene import Scene

_TIME_SLICE = 60.0
"""The seconds after which a worker sends a frame's checkpoint back."""

_FRAMES_A_THREAD = 2


def frames_on(client: Any, frames: Iterable[tuple[Scene, Settings, Path | None]], stop: Stop) -> Iterator[Outcome]:
    """Yield each frame's outcome in order. After a stop it ends, with no frame in part."""
    waiting: deque[_PendingFrame] = deque()
    connection: Connection | None = None

    def finished(leaving: int) -> Iterator[Outcome]:
        while connection and len(waiting) > leaving and not stop.is_asked:
            if outcome := waiting[0].outcome:
                waiting.popleft()
                yield outcome
            else:
                for frame, result in connection.arrived():
                    frame.take(result)

    with ExitStack() as stack:
        for scene, settings, path in frames:
            # A class may read a global that each frame sets.
            if connection is None or not connection.pickled.reads.unchanged():
                yield from finished(0)
                stack.close()
                connection = stack.enter_context(Connection(client, (scene, settings)))
            waiting.append(_PendingFrame(connection, scene, settings, path))
            stop.begin()
            yield from finished(_FRAMES_A_THREAD * connection.threads - 1)
            if stop.is_asked:
                return
        yield from finished(0)


class _PendingFrame:
    """A frame that has been submitted, as its scene was when this was made."""

    def __init__(self, connection: Connection, scene: Scene, settings: Settings, path: Path | None) -> None:
        self.outcome: Outcome | None = None
        self._labelled = tasks.labelled_in(scene, settings)
        self._path, self._saved, self._on_disk = path, None, None
        if path:
            with CheckpointFile(path) as file:
                self._saved = self._on_disk = file.contents()
        self._connection, self._contents = connection, connection.pickled.referring((scene, settings))
        self._submit()

    def take(self, frame: tasks.Frame) -> None:
        self._connection.warn_later(frame.messages)
        if frame.checkpoint:
            self._store(frame.checkpoint)
        if frame.image is None:
            self._submit()
            return
        nodes, frame.image.parts, frame.image.materials = (tuple(self._labelled[k] for k in x) for x in frame.labels)
        frame.image._ids = dataclasses.replace(frame.image._ids, nodes=nodes)
        frame.image.objects = frame.image._ids.objects()
        self.outcome, self._saved, self._on_disk = Outcome(frame.image, frame.samples, True), None, None

    def _store(self, copy: CheckpointCopy) -> None:
        """Save a worker's checkpoint. A large cluster has more frames in hand than a process may hold locks."""
        with CheckpointFile(copy.path) as file:
            if file.contents() != self._on_disk:
                raise FileError(f"{copy.path}: another render has changed it; end that one, or name another file")
            if copy.is_set_aside:
                file.set_aside()
            if contents := copy.contents:
                file.save(lambda draft: draft.write(contents))
            self._saved, self._on_disk = contents, file.contents()

    def _submit(self) -> None:
        saved = CheckpointCopy(self._path, self._saved) if self._path else None
        task = partial(tasks.render_frame, self._connection.name, self._contents, saved)
        self._connection.submit(task, [self], [_TIME_SLICE])
