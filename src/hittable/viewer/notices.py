"""The activity, warnings and errors that the page and the terminal show."""

from collections.abc import Callable
from typing import Any

from hittable.viewer.messages import Notice

_MAX_WARNINGS = 20
_LONGEST_MESSAGE = 4000


class NoticeBoard:
    """Keeps each notice for as long as it holds. `tell` prints a line on the terminal."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self.activity = ""
        self._tell, self._loads = tell, 0
        self._problems: dict[str, str] = {}  # by kind, with the latest last
        self._warnings: list[str] = []

    def status(self) -> dict[str, Any]:
        kind, text = next(reversed(self._problems.items()), (None, None))
        activity = "" if kind == "stall" else self.activity
        return {
            "activity": activity,
            "error": text,
            "errorKind": kind,
            "loads": self._loads,
            "warnings": self._warnings,
        }

    def begin_load(self) -> None:
        self.activity, self._warnings = "loading", []
        self._problems.pop("stall", None)
        self._loads += 1

    def end_load(self) -> None:
        self._problems = {}

    def end_view_error(self) -> None:
        self._problems.pop("view error", None)

    def post(self, notice: Notice) -> None:
        kind, text = notice.kind, notice.text[:_LONGEST_MESSAGE]
        if kind == "activity":
            self.activity = text
        elif kind == "warning":
            if text not in self._warnings and len(self._warnings) < _MAX_WARNINGS:
                self._warnings = [*self._warnings, text]
                self._tell(f"warning: {text}")
        else:
            self._problems.pop("stall", None)
            is_repeated = self._problems.pop(kind, None) == text and kind == "view error"  # as at each step of a drag
            if text:
                self._problems[kind] = text
            if text and not is_repeated:
                message = f"{'warning' if kind == 'stall' else 'error'}: {text}"
                for line in message.split("\n") if notice.has_lines else [message]:
                    self._tell(line)
