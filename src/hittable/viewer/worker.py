"""The worker process loads one version of a scene and renders it.

Each reload gets a new one. Python cannot forget a plugin's classes, and code that is being written may never return.
"""

import logging
import os
import pickle
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

from hittable.errors import CompileError, HittableError, HittableWarning
from hittable.files import noting_reads
from hittable.rendering.progress import Notices
from hittable.viewer.fresh_imports import import_afresh_beside
from hittable.viewer.interactive_scene import InteractiveScene
from hittable.viewer.messages import LENGTH, Frame, Notice, Pick, Picked, Ready, Report, Source, Uses, View, packed
from hittable.viewer.progressive import ProgressiveRenderer


class _Connection:
    """Talks to the server over the original standard input and output. A plugin's `print` goes to standard error."""

    def __init__(self) -> None:
        incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._orders: deque[Any] = deque()
        self._arrival, self._sending = threading.Condition(), threading.Lock()
        threading.Thread(target=self._listen, args=[incoming], daemon=True).start()

    def _listen(self, incoming: BinaryIO) -> None:
        try:
            while head := incoming.read(LENGTH.size):
                order = pickle.loads(incoming.read(*LENGTH.unpack(head)))
                with self._arrival:
                    self._orders.append(order)
                    self._arrival.notify_all()
        finally:
            os._exit(0)  # the server has gone, and the other threads may be in a loop that never ends

    def has_order(self, within_seconds: float | None) -> bool:
        with self._arrival:
            return bool(self._arrival.wait_for(lambda: self._orders, within_seconds))

    def order(self) -> Any:
        self.has_order(None)
        return self._orders.popleft()

    def send(self, report: Report) -> None:
        with self._sending:
            try:
                self._outgoing.write(packed(report))
                self._outgoing.flush()
            except BrokenPipeError:
                os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to the whole console
    connection, sys.stdout = _Connection(), sys.stderr
    logging.getLogger("hittable").setLevel(logging.INFO)
    logging.getLogger("hittable").addHandler(Notices(lambda text: connection.send(Notice("activity", text))))
    warnings.simplefilter("always", HittableWarning)
    warnings.showwarning = lambda message, *_, **__: connection.send(Notice("warning", str(message)))
    source: Source = connection.order()
    import_afresh_beside(source.plugins)
    try:
        with ExitStack() as stack:
            try:
                with noting_reads() as files:
                    stack.enter_context(source.using_plugins(source.plugins))
                    scene = source.load()
            finally:
                connection.send(Uses(frozenset(files)))
            interactive = InteractiveScene(scene, source.settings, source.is_framed)
            connection.send(Ready(interactive.controller.home))
            _serve(connection, interactive)
    except HittableError as error:
        connection.send(_complaint(error))
    except MemoryError:
        connection.send(Notice("error", f"{source.file}: there is not enough memory for this scene"))


def _complaint(error: HittableError) -> Notice:
    return Notice("error", str(error), has_lines=isinstance(error, CompileError))


def _serve(connection: _Connection, interactive: InteractiveScene) -> None:
    renderer, camera = ProgressiveRenderer(interactive, connection.has_order), interactive.controller.camera
    frames: Iterator[Frame | None] = iter(())
    wanted = begun = None
    is_working = False
    while True:
        try:
            while not is_working or connection.has_order(0.0):
                order = connection.order()
                if isinstance(order, Pick):
                    connection.send(Picked(order, *interactive.object_at(camera, order.x, order.y) or (None, None)))
                else:
                    is_working = isinstance(order, View)
                    wanted = order if is_working else wanted
            if wanted and wanted != begun:
                begun = wanted
                camera = interactive.controller.camera_at(wanted.pose)
                frames = renderer.frames(camera, wanted.layer)
            if frame := next(frames):
                connection.send(frame)
                interactive.job.scene.accelerator.faults.warn()
        except StopIteration:
            is_working = False
        except HittableError as error:  # a method that only a pass needs may not compile, while the image's do
            connection.send(_complaint(error))


if __name__ == "__main__":
    main()
