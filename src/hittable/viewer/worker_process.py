"""The server's handle on a worker process."""

import asyncio
import pickle
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from subprocess import PIPE
from typing import Self

from hittable.viewer.messages import LENGTH, Report, Request, Source, packed

_PIPE_BUFFER = 2**22


class WorkerProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process, self._requests, self._reports = process, process.stdin, process.stdout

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
        """Yield the worker's reports until it ends."""
        with suppress(asyncio.IncompleteReadError):
            while True:
                head = await self._reports.readexactly(LENGTH.size)
                yield pickle.loads(await self._reports.readexactly(*LENGTH.unpack(head)))

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def status(self) -> int:
        return await self._process.wait()
