"""The worker's end of the pipes."""

import os
import pickle
import threading
from collections import deque
from os import _exit  # as it is before the watchdog wraps it
from typing import Any, BinaryIO

from hittable.viewer.messages import LENGTH, Report, packed


class Connection:
    """Talks to the session over the original standard input and output. A plugin's `print` goes to standard error."""

    def __init__(self) -> None:
        incoming, self.outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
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
            _exit(0)  # the session has gone, and the other threads may be in a loop that never ends

    def has_order(self, within_seconds: float | None) -> bool:
        with self._arrival:
            return bool(self._arrival.wait_for(lambda: self._orders, within_seconds))

    def order(self) -> Any:
        self.has_order(None)
        return self._orders.popleft()

    def send(self, report: Report) -> None:
        with self._sending:
            try:
                self.outgoing.write(packed(report))
                self.outgoing.flush()
            except BrokenPipeError:
                _exit(0)
