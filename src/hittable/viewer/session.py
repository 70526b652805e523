"""The one view that every open page shares: its viewpoint, its latest frame, and its worker processes."""

import asyncio
import hashlib
import itertools
import os
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hittable.images.tone import TONE_MAPS
from hittable.viewer.messages import (
    LAYERS,
    Display,
    Fit,
    Fitted,
    Frame,
    Notice,
    Pause,
    Pick,
    Picked,
    Ready,
    Source,
    Uses,
    View,
)
from hittable.viewer.notices import NoticeBoard
from hittable.viewer.pose import length_text
from hittable.viewer.viewpoint import Viewpoint
from hittable.viewer.watching import Watcher
from hittable.viewer.worker_process import WorkerProcess


@dataclass
class Page:
    """An open page. `changed` is set when there may be news. It gets a frame only once it has drawn the last.

    choices: how many it has made, by which it knows a status that is older than its last.
    """

    number: int
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    wants_frame: bool = True
    picked: Picked | None = None
    choices: int = 0


class Session:
    """The shared view. The last good scene stays until another loads, so a mistake costs neither image nor control."""

    def __init__(self, source: Source, tell: Callable[[str], None]) -> None:
        self.frame: Frame | None = None
        self.viewpoint = Viewpoint()
        self.pages: dict[int, Page] = {}
        self._source, self._notices, self._numbers = source, NoticeBoard(tell), itertools.count()
        self._watcher = Watcher([source.file, *source.plugins])
        self._shown: WorkerProcess | None = None
        self._loading: WorkerProcess | None = None
        self._good_files, self._new_files = set[Path](), set[Path]()
        self._layer, self._display, self._is_untouched = LAYERS[0], Display(), True
        self._constants = {
            "file": source.file.name,
            "scene": hashlib.sha256(os.fsencode(source.file.resolve())).hexdigest(),
            "reloads": source.arguments is not None,
            "layers": LAYERS,
            "toneMaps": TONE_MAPS,
            "canDenoise": find_spec("mitsuba_oidn") is not None,
        }

    async def run(self) -> None:
        """Load the scene, and again at each save, until cancelled. It may be run again afterwards."""
        workers: dict[WorkerProcess, asyncio.Task[None]] = {}

        async def started() -> WorkerProcess:
            worker = await WorkerProcess.started()
            workers[worker] = asyncio.create_task(self._listen(worker))
            workers[worker].add_done_callback(lambda _: workers.pop(worker))
            return worker

        try:
            self._load(await started())
            if self._source.arguments is None:
                await asyncio.Event().wait()
            spare = await started()  # it has done its imports by the time that it is needed
            async for _ in self._watcher.changes():
                self._load(spare if spare in workers else await started())
                spare = await started()
        finally:
            self._shown = self._loading = None
            for worker in workers:
                worker.stop()
            await asyncio.gather(*workers.values())

    def join(self) -> Page:
        page = Page(next(self._numbers))
        self.pages[page.number] = page
        self._request_view()
        return page

    def leave(self, page: Page) -> None:
        del self.pages[page.number]
        self._request_view()

    async def updates(self, page: Page) -> AsyncIterator[dict[str, Any] | Frame]:
        """Yield only the latest of everything, so that a slow page falls no further behind and holds up no other."""
        sent: dict[str, Any] = {}
        frame = None
        while await page.changed.wait():
            page.changed.clear()
            state = {"status": self._status(page), "picked": self._picked(page)}
            if news := {name: value for name, value in state.items() if value != sent.get(name)}:
                sent = state
                yield news
            if page.wants_frame and self.frame and self.frame is not frame:
                frame, page.wants_frame = self.frame, False
                yield frame

    def handle(self, page: Page, name: str, values: list[Any]) -> None:
        """Carry out a page's command, which has already been validated."""
        if name == "next":
            page.wants_frame = True
            page.changed.set()
            return
        viewpoint, home, pose = self.viewpoint, self.viewpoint.home, self.viewpoint.pose
        if name == "choose":
            layer, exposure, tone_map, denoise = values
            self._layer, self._display = layer, Display(float(exposure), tone_map, denoise == "denoised")
            page.choices += 1
        elif name == "restore":
            viewpoint.restore(values)
        elif not (self._shown and home and pose):
            return
        elif name in ("pick", "centre"):
            self._shown.send(Pick(page.number, values[0], values[1], name == "centre"))
        elif name == "fit":
            self._shown.send(Fit(pose))
        elif name == "reset":
            viewpoint.reset()
        else:
            moves: dict[str, Callable[..., Any]] = {"orbit": home.orbited, "pan": home.panned, "zoom": home.zoomed}
            viewpoint.move(moves[name](pose, *values))
        self._is_untouched = False
        self._request_view()

    def _status(self, page: Page) -> dict[str, Any]:
        exposure, tone_map, denoise = self._display
        return {
            **self._constants,
            **self._notices.status(),
            "choice": {"layer": self._layer, "exposure": exposure, "toneMap": tone_map, "denoise": denoise},
            "choices": page.choices,
            "isHome": self.viewpoint.is_home,
            "isUntouched": self._is_untouched,
            "viewpoint": self.viewpoint.saved(),
        }

    def _picked(self, page: Page) -> dict[str, Any] | None:
        """Describe a page's picked object. It has a place in the image only until the camera moves."""
        if not page.picked or not (pose := self.viewpoint.pose):
            return None
        pick, picked_from, surface = page.picked
        if not surface:
            return {"name": None, "details": {}, "place": None}
        distance = pose.distance_to(surface.point)
        details = surface.details | {"Distance": length_text(distance, distance)}
        return {"name": surface.name, "details": details, "place": (pick.x, pick.y) if pose == picked_from else None}

    def _request_view(self) -> None:
        if self._shown and (pose := self.viewpoint.pose):
            self._shown.send(View(pose, self._layer, self._display) if self.pages else Pause())
        self._notify_pages()

    def _notify_pages(self) -> None:
        for page in self.pages.values():
            page.changed.set()

    def _load(self, worker: WorkerProcess) -> None:
        if self._loading:
            self._loading.stop()
        if self._shown:
            self._shown.send(Pause())  # its cores are better spent on the load, unless the user moves
        self._watcher.begin_reading()
        self._loading, self._new_files = worker, set()
        self._notices.begin_load()
        worker.send(self._source)
        self._notify_pages()

    async def _listen(self, worker: WorkerProcess) -> None:
        has_explained = False
        async for report in worker.reports():
            if worker is not self._shown and worker is not self._loading:
                continue
            match report:
                case Uses(files):  # a load that fails may not come to all that the last good one did
                    (self._good_files if worker is self._shown else self._new_files).update(files)
                    self._watcher.watch(self._good_files | self._new_files)
                case Ready():
                    self._switch_to(worker, report)
                case Frame():
                    self.frame = report
                    self._notices.end_view_error()
                case Picked():
                    self._handle_pick(report)
                case Fitted(pose):
                    self.viewpoint.move(pose)
                    self._request_view()
                case Notice() if report.kind != "warning" or self._loading in (None, worker):
                    self._notices.post(report)
                    has_explained |= report.kind == "error"
            has_failed = isinstance(report, Notice) and report.kind in ("error", "view error")
            if (has_failed or isinstance(report, Frame | Picked)) and self._loading in (None, worker):
                self._notices.activity = ""
            self._notify_pages()
        cause = await worker.cause_of_end(self._source.plugins)
        if worker is self._shown or worker is self._loading:
            if not has_explained:
                self._notices.post(Notice("error", cause))
            self._shown, self._loading = (None if each is worker else each for each in (self._shown, self._loading))
            if not self._loading:
                self._notices.activity = ""
            self._request_view()

    def _switch_to(self, worker: WorkerProcess, ready: Ready) -> None:
        if self._shown:
            self._shown.stop()
        self._shown, self._loading, self._good_files, self._new_files = worker, None, self._new_files, set()
        self._watcher.watch(self._good_files)
        self._notices.end_load()
        self.viewpoint.set_home(ready.home)
        for page in self.pages.values():  # the new scene may have the object elsewhere, or not at all
            page.picked = None
        self._request_view()

    def _handle_pick(self, picked: Picked) -> None:
        if page := self.pages.get(picked.pick.asker):
            page.picked = picked
        if picked.pick.recentres and picked.surface and self.viewpoint.pose:
            self.viewpoint.move(self.viewpoint.pose.centred_on(picked.surface.point))
            self._request_view()
