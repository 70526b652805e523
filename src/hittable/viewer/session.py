"""The one view that every open page shares: its pose, its latest frame, and its worker processes."""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hittable.viewer.messages import LAYERS, Frame, Notice, Pause, Pick, Picked, Ready, Source, Uses, View
from hittable.viewer.pose import HomeView, Pose
from hittable.viewer.watching import Watcher
from hittable.viewer.worker_process import WorkerProcess

_MAX_WARNINGS = 20
_LONGEST_MESSAGE = 4000


@dataclass
class Page:
    """An open page. `changed` is set when there may be news. It gets a frame only once it has drawn the last."""

    number: int
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    wants_frame: bool = True
    picked: Picked | None = None


class Session:
    """The shared view. The last good scene stays until another loads, so a mistake costs neither image nor control."""

    def __init__(self, source: Source, tell: Callable[[str], None]) -> None:
        self.frame: Frame | None = None
        self._source, self._tell = source, tell
        self._watcher = Watcher([source.file, *source.plugins])
        self._pages: dict[int, Page] = {}
        self._numbers = itertools.count()
        self._shown: WorkerProcess | None = None
        self._loading: WorkerProcess | None = None
        self._place: tuple[HomeView, Pose] | None = None
        self._has_moved = False
        self._good_files = frozenset[Path]()
        self._layer, self._activity = LAYERS[0], ""
        self._error: str | None = None
        self._warnings: list[str] = []

    @property
    def status(self) -> dict[str, Any]:
        return {
            "file": self._source.file.name,
            "layers": LAYERS,
            "layer": self._layer,
            "isHome": not self._place or self._place[1] == self._place[0].pose,
            "activity": self._activity,
            "error": self._error,
            "warnings": list(self._warnings),
        }

    async def run(self) -> None:
        """Load the scene, and again at each save, until cancelled."""
        workers: dict[WorkerProcess, asyncio.Task[None]] = {}

        async def started() -> WorkerProcess:
            worker = await WorkerProcess.started()
            workers[worker] = asyncio.create_task(self._listen(worker))
            workers[worker].add_done_callback(lambda _: workers.pop(worker))
            return worker

        try:
            self._load(await started())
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
        self._pages[page.number] = page
        self._request_view()
        return page

    def leave(self, page: Page) -> None:
        del self._pages[page.number]
        self._request_view()

    def handle(self, page: Page, name: str, values: list[Any]) -> None:
        """Carry out a page's command, which has already been validated."""
        if name == "next":
            page.wants_frame = True
            page.changed.set()
        elif name == "show":
            self._layer = values[0]
            self._request_view()
        elif self._shown and self._place:
            home, pose = self._place
            if name in ("pick", "centre"):
                self._shown.send(Pick(page.number, values[0], values[1], name == "centre"))
                return
            moves: dict[str, Callable[..., Pose]] = {"orbit": home.orbited, "pan": home.panned, "zoom": home.zoomed}
            self._place = home, home.pose if name == "reset" else moves[name](pose, *values)
            self._has_moved = name != "reset"
            self._request_view()

    def _request_view(self) -> None:
        if self._shown and self._place:
            self._shown.send(View(self._place[1], self._layer) if self._pages else Pause())
        self._notify_pages()

    def _notify_pages(self) -> None:
        for page in self._pages.values():
            page.changed.set()

    def _end_activity(self) -> None:
        if not self._loading:
            self._activity = ""

    def _load(self, worker: WorkerProcess) -> None:
        if self._loading:
            self._loading.stop()
        if self._shown:
            self._shown.send(Pause())  # its cores are better spent on the load, unless the user moves
        self._watcher.begin_reading()
        self._loading, self._activity, self._warnings = worker, "loading", []
        worker.send(self._source)
        self._notify_pages()

    async def _listen(self, worker: WorkerProcess) -> None:
        files, has_explained = frozenset[Path](), False
        async for report in worker.reports():
            if worker is not self._shown and worker is not self._loading:
                continue
            match report:
                case Uses(files):  # a load that failed may not have come to them all
                    self._watcher.watch(files | self._good_files)
                case Ready(home):
                    self._good_files = files
                    self._watcher.watch(files)
                    self._switch_to(worker, home)
                case Frame():
                    self.frame = report
                    self._end_activity()
                case Picked():
                    self._handle_pick(report)
                case Notice():
                    self._handle_notice(worker, report)
            has_explained = isinstance(report, Notice) and report.kind == "error"
            self._notify_pages()
        status = await worker.status()
        if worker is self._shown or worker is self._loading:
            if not has_explained:
                cause = f"the renderer stopped with status {status}; see the terminal, and save to try again"
                self._handle_notice(worker, Notice("error", f"{self._source.file}: {cause}"))
            self._shown, self._loading = (None if each is worker else each for each in (self._shown, self._loading))
            self._end_activity()
            self._request_view()

    def _switch_to(self, worker: WorkerProcess, home: HomeView) -> None:
        """Show a newly loaded scene. A file's camera is followed until the user moves; other poses are kept."""
        if self._shown:
            self._shown.stop()
        pose = home.pose
        if self._place and (self._has_moved or (home.is_automatic and self._place[0].is_automatic)):
            pose = home.adopted(self._place[1])
        self._shown, self._loading, self._place, self._error = worker, None, (home, pose), None
        self._request_view()

    def _handle_pick(self, picked: Picked) -> None:
        if page := self._pages.get(picked.pick.asker):
            page.picked = picked
        self._end_activity()
        if picked.pick.recentres and picked.point and self._place:
            self._place = self._place[0], self._place[1].centred_on(picked.point)
            self._has_moved = True
            self._request_view()

    def _handle_notice(self, worker: WorkerProcess, notice: Notice) -> None:
        text = notice.text[:_LONGEST_MESSAGE]
        if notice.kind == "activity":
            self._activity = text
        elif notice.kind == "error":
            self._error = text
            self._end_activity()
            for line in f"error: {text}".split("\n") if notice.has_lines else [f"error: {text}"]:
                self._tell(line)
        elif self._loading in (None, worker) and text not in self._warnings and len(self._warnings) < _MAX_WARNINGS:
            self._warnings.append(text)
            self._tell(f"warning: {text}")
