"""The page as a notebook's widget. It talks through the kernel's own connection, so the kernel may be anywhere."""

import asyncio
import io
import json
from typing import Any

import anywidget
import PIL.Image

from hittable.viewer import commands
from hittable.viewer.messages import Frame
from hittable.viewer.page_files import page_file, page_script
from hittable.viewer.session import Page, Session


class Widget:
    """Shows a session, which lives on `loop`. Its worker runs only while an output shows it.

    A notebook keeps every widget for good, and running a cell again would otherwise leave a process behind each time.
    """

    def __init__(self, session: Session, loop: asyncio.AbstractEventLoop) -> None:
        self._session = session
        self._pages: dict[str, tuple[Page, asyncio.Task[None]]] = {}
        self._running: asyncio.Task[None] | None = None
        self.model: Any = _Model()
        self.model.on_msg(lambda _, message, __: loop.call_soon_threadsafe(self._receive, message))

    def _receive(self, message: dict[str, Any]) -> None:
        """Handle a message from one of the outputs that show the widget, each of which has made up a name."""
        name, event = message["page"], message["event"]
        if event == "join" and name not in self._pages:
            if not self._pages:
                self._running = asyncio.create_task(self._run(self._running))
            page = self._session.join()
            self._pages[name] = page, asyncio.create_task(self._send_updates(name, page))
        elif event == "command" and name in self._pages:
            self._session.handle(self._pages[name][0], *commands.parsed(message["text"]))
        elif event == "leave" and name in self._pages:
            page, sender = self._pages.pop(name)
            sender.cancel()
            self._session.leave(page)
            if self._running and not self._pages:
                self._running.cancel()

    async def _run(self, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await asyncio.wait([earlier])
        await self._session.run()

    async def _send_updates(self, name: str, page: Page) -> None:
        async for update in self._session.updates(page):
            if isinstance(update, Frame):
                self.model.send({"page": name, "frame": update.facts}, [await asyncio.to_thread(_png, update)])
            else:
                self.model.send({"page": name, "news": update})


class _Model(anywidget.AnyWidget):
    _markup = f"<style>{page_file('viewer.css')}</style>{page_file('viewer.html')}"
    _esm = f"const MARKUP = {json.dumps(_markup)};\n{page_script('widget.js')}"


def _png(frame: Frame) -> bytes:
    """Compress a frame, since the browser may be at the far end of a slow link."""
    file = io.BytesIO()
    PIL.Image.frombytes("RGBA", frame.facts["size"], frame.pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()
