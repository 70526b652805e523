"""Marking the output of an interrupted render, so that --skip-existing does not take it for done."""

import os
from pathlib import Path

from hittable.errors import FileError


def mark_unfinished(output: Path) -> None:
    try:
        _marker(output).touch()
    except OSError as error:
        raise FileError(f"{output}: cannot write: {error.strerror or error}") from None


def mark_finished(output: Path) -> None:
    if os.path.isfile(_marker(output)):
        _marker(output).unlink()


def is_finished(output: Path) -> bool:
    return os.path.isfile(output) and not os.path.isfile(_marker(output))


def _marker(output: Path) -> Path:
    return output.with_name(f".{output.name}.unfinished")
