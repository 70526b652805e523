"""The worker's main loop, which loads its source and then follows the session's orders.

Each reload gets a new worker. Python cannot forget a plugin's classes, and code that is being written may never return.
"""

import logging
import signal
import sys
import traceback
import warnings
from contextlib import ExitStack

from hittable.errors import CompileError, HittableError, HittableWarning
from hittable.files import noting_reads
from hittable.images.tone import keep_aces_loaded
from hittable.rendering.progress import Notices
from hittable.viewer.messages import Fit, Fitted, Notice, Pick, Picked, Ready, Source, Uses, View
from hittable.viewer.users_code import users_place
from hittable.viewer.worker.connection import Connection
from hittable.viewer.worker.fresh_imports import import_afresh_beside
from hittable.viewer.worker.interactive_scene import InteractiveScene
from hittable.viewer.worker.progressive import ProgressiveRenderer
from hittable.viewer.worker.refinement import Refinement
from hittable.viewer.worker.watchdog import dump_traceback_at_crash, watch_for_stalls


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to the whole console
    connection, sys.stdout = Connection(), sys.stderr
    logging.getLogger("hittable").setLevel(logging.INFO)
    logging.getLogger("hittable").addHandler(Notices(lambda text: connection.send(Notice("activity", text))))
    warnings.simplefilter("always", HittableWarning)
    warnings.showwarning = lambda message, *_, **__: connection.send(Notice("warning", str(message)))
    keep_aces_loaded()
    source: Source = connection.order()
    dump_traceback_at_crash(connection.outgoing)
    watch_for_stalls(source.plugins, lambda text: connection.send(Notice("stall", text)))
    import_afresh_beside(source.plugins, lambda files: connection.send(Uses(frozenset(files))))
    try:
        with ExitStack() as stack:
            try:
                with noting_reads() as files:
                    stack.enter_context(source.using_plugins(source.plugins))
                    scene = source.load()
            finally:
                connection.send(Uses(frozenset(files)))
            interactive = InteractiveScene(scene, source.settings, source.is_framed, source.arguments)
            connection.send(Ready(interactive.controller.home))
            _serve(connection, interactive)
    except HittableError as error:
        connection.send(_notice_of("error", error))
    except MemoryError:
        connection.send(Notice("error", f"{source.file}: there is not enough memory for this scene"))
    except Exception as error:
        calls = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        if not (place := users_place(reversed(calls), source.plugins)):
            traceback.print_exc()
        connection.send(Notice("error", f"{place or 'the renderer failed'}: {type(error).__name__}: {error}"))


def _notice_of(kind: str, error: HittableError) -> Notice:
    return Notice(kind, str(error), has_lines=isinstance(error, CompileError))


def _serve(connection: Connection, interactive: InteractiveScene) -> None:
    renderer, home = ProgressiveRenderer(interactive.job, connection.has_order), interactive.controller.home
    view = Refinement(interactive, renderer, home.pose, "picture")
    wanted, is_working = None, False
    while True:
        try:
            while not is_working or connection.has_order(0.0):
                match order := connection.order():
                    case Pick(_, x, y):
                        connection.send(Picked(order, view.pose, interactive.surface_at(view.camera, x, y)))
                    case Fit(pose):
                        connection.send(Fitted(interactive.fitted(pose)))
                    case View():
                        wanted, is_working = order, True
                    case _:
                        is_working = False
            assert wanted
            if (wanted.pose, wanted.layer) != (view.pose, view.layer):
                view.close()
                view = Refinement(interactive, renderer, wanted.pose, wanted.layer)
            if frame := view.advance(wanted.display):
                connection.send(frame)
                interactive.job.scene.accelerator.faults.warn()
            is_working = not view.is_finished
        except HittableError as error:  # a method that only a pass needs may not compile, while the image's do
            connection.send(_notice_of("view error", error))
            is_working = False


if __name__ == "__main__":
    main()
