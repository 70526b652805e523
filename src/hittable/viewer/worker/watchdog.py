"""Reporting users' code that takes long or ends the process, since neither raises an error that could be shown."""

import faulthandler
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FrameType
from typing import BinaryIO, NoReturn

from hittable.viewer.users_code import is_users, users_place

_POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 3


def dump_traceback_at_crash(file: BinaryIO) -> None:
    """Have a fatal signal, or a call of `os._exit`, write the traceback to a file."""
    faulthandler.enable(file, all_threads=False)
    exit_now = os._exit

    def exit_with_traceback(status: int) -> NoReturn:
        if os.getpid() == own_id:  # a plugin's forked children end this way too
            faulthandler.dump_traceback(file, all_threads=False)
        exit_now(status)

    own_id, os._exit = os.getpid(), exit_with_traceback


def watch_for_stalls(plugins: Sequence[Path], report: Callable[[str], None]) -> None:
    """Report where one call of users' code is if it has not returned for a while, and "" if it then does."""

    def watch() -> None:
        began: dict[FrameType, float] = {}
        was_stalled = False
        while True:
            time.sleep(_POLL_SECONDS)
            now, stacks = time.monotonic(), _users_stacks(plugins)
            began = {outermost: began.get(outermost, now) for outermost in stacks}
            stalled = [stacks[frame] for frame, since in began.items() if now - since >= _PATIENCE_SECONDS]
            if bool(stalled) != was_stalled:
                text = f"this code has not returned after {_PATIENCE_SECONDS} s"
                report(f"{users_place(stalled[0], plugins)}: {text}" if stalled else "")
            was_stalled = bool(stalled)

    threading.Thread(target=watch, daemon=True).start()


def _users_stacks(plugins: Sequence[Path]) -> dict[FrameType, list[tuple[str, int]]]:
    """Return the files and lines of each thread that we have sent into users' code, by its outermost frame there."""
    stacks = {}
    for thread in threading.enumerate():
        if thread is threading.main_thread() or thread.name.startswith("ThreadPoolExecutor"):
            innermost = sys._current_frames().get(thread.ident or 0)
            calls = traceback.walk_stack(innermost) if innermost else ()
            if own := [(frame, line) for frame, line in calls if is_users(frame.f_code.co_filename, plugins)]:
                stacks[own[-1][0]] = [
                    (frame.f_code.co_filename, line or frame.f_code.co_firstlineno) for frame, line in own
                ]
    return stacks
