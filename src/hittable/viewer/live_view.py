"""Running a session on behalf of `view`, on a thread, since a notebook's own event loop is busy while a cell runs."""

import asyncio
import functools
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import ExitStack

from hittable.cameras.base_camera import BaseCamera
from hittable.rendering.progress import is_notebook
from hittable.viewer.browser import open_in_browser, private_link
from hittable.viewer.camera_controller import CameraController
from hittable.viewer.messages import Source
from hittable.viewer.session import Session

_POLL_SECONDS = 0.1
_RELOAD_SECONDS = 2.0
"""How long there must be no page before the view counts as closed. Reloading the page takes less."""


class LiveView:
    """A view that is open, or was."""

    def __init__(self, session: Session, camera: BaseCamera, show: Callable[[], None] | None = None) -> None:
        self._viewpoint, self._camera, self._show = session.viewpoint, camera, show

    @property
    def camera(self) -> BaseCamera:
        """The camera that the view has been moved to. Until it is moved, that is the scene's own."""
        home, pose = self._viewpoint.home, self._viewpoint.pose
        return CameraController(self._camera, home).camera_at(pose) if home and pose else self._camera

    def __repr__(self) -> str:
        return f"<live view from {self.camera!r}>"

    def _ipython_display_(self) -> None:
        self._show() if self._show else print(self)


def shown_inline(source: Source, camera: BaseCamera) -> LiveView:
    from hittable.viewer.widget import Widget

    ipython, session = sys.modules["IPython"], Session(source, lambda _: None)
    widget, shell = Widget(session, _loop()), ipython.get_ipython()
    cell = None

    def show() -> None:
        """Show the widget once in a cell, though the cell may also end with the view as its value."""
        nonlocal cell
        if cell != shell.execution_count:
            cell = shell.execution_count
            ipython.display.display(widget.model)

    show()
    return LiveView(session, camera, show)


def shown_in_browser(source: Source, camera: BaseCamera, port: int, opens_browser: bool) -> LiveView:
    """Serve the page until it has been opened and then closed."""
    from hittable.viewer.server import serve

    session, has_ended = Session(source, _tell), threading.Event()

    async def run() -> None:
        def announce(address: str) -> None:
            link = cleanup.enter_context(private_link(address))
            # A notebook saves what is printed, and the token in the address would serve for later views too.
            print(f"showing the scene at {link.as_uri() if is_notebook() else address} (close the page to go on)")
            sys.stdout.flush()
            if opens_browser:
                open_in_browser(link)

        with ExitStack() as cleanup:
            cleanup.callback(has_ended.set)
            await serve(session, port, announce)

    serving, last_seen = asyncio.run_coroutine_threadsafe(run(), _loop()), float("inf")
    try:
        while time.monotonic() < last_seen + _RELOAD_SECONDS:
            if wait([serving], _POLL_SECONDS).done:
                serving.result()
            last_seen = time.monotonic() if session.pages else last_seen
    finally:
        serving.cancel()
        has_ended.wait(_RELOAD_SECONDS)
    return LiveView(session, camera)


def _tell(line: str) -> None:
    """Print with control characters escaped, so that a terminal shows them and does not obey them."""
    print("".join(each if each.isprintable() else ascii(each)[1:-1] for each in line), file=sys.stderr)


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":  # where Jupyter's default loop cannot start processes
        loop = asyncio.ProactorEventLoop()
    else:
        loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hittable view", daemon=True).start()
    return loop
