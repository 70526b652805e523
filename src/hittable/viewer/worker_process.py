"""The session's handle on a worker process."""

import asyncio
import pickle
import re
import signal
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import Self

from hittable.viewer.messages import LENGTH, Report, Request, Source, packed
from hittable.viewer.users_code import users_place

_PIPE_BUFFER = 2**22
_CALL = re.compile(r'^  File "(.*)", line (\d+) in ', re.MULTILINE)
_ESCAPE = re.compile(r"\\(?:x([89a-f][0-9a-f])|u([0-9a-f]{4})|U(000[0-9a-f]{5}))")


class WorkerProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._requests, self._reports = process, process.stdin, process.stdout
        self._traceback = ""

    @classmethod
    async def started(cls) -> Self:
        """Start a worker, which does its imports and then waits to be sent its source."""
        command = sys.executable, "-P", "-m", "hittable.viewer.worker"
        # In a session of its own, it leaves Ctrl-C to the server.
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, limit=_PIPE_BUFFER, start_new_session=True
        )
        return cls(process)

    def send(self, message: Source | Request) -> None:
        if not self._requests.is_closing():
            self._requests.write(packed(message))

    async def reports(self) -> AsyncIterator[Report]:
        """Yield the worker's reports until it ends. One that crashes leaves its traceback in place of a report."""
        try:
            while True:
                head = await self._reports.readexactly(LENGTH.size)
                yield pickle.loads(await self._reports.readexactly(*LENGTH.unpack(head)))
        except asyncio.IncompleteReadError as error:
            self._traceback = error.partial.decode("ascii", "replace")

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def cause_of_end(self, plugins: Sequence[Path]) -> str:
        """Wait for the process to end, and say how it did, and in which line of users' code if that is known."""
        status = await self._process.wait()
        how = f"status {status}" if status >= 0 else f"signal {-status} ({signal.strsignal(-status)})"
        text = _ESCAPE.sub(lambda found: chr(int(found[1] or found[2] or found[3], 16)), self._traceback)
        if place := users_place(((file, int(line)) for file, line in _CALL.findall(text)), plugins):
            return f"{place}: this code ended the renderer, with {how}"
        return f"the renderer stopped with {how}" + (f"; it had run {', '.join(map(str, plugins))}" if plugins else "")
