"""Running a native decoder in a child process, where it can neither write to the terminal nor end this process."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar

from hittable.errors import FileError, HittableError

T = TypeVar("T")


def run_isolated(path: Path, function: Callable[..., T], *arguments: Any) -> tuple[T, str]:
    """Call a module's function in a child process, and return its result with all that it printed.

    Any failure becomes a FileError that names `path`.
    """
    try:
        with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as printed:
            pickle.dump((path, function, arguments), request)
            request.seek(0)
            outcome = _outcome(request, printed)
            printed.seek(0)
            said = printed.read().decode(errors="replace")
    except (EOFError, pickle.UnpicklingError):
        raise FileError(f"{path}: its decoder crashed, so the file is damaged or too large for the memory") from None
    except OSError as error:
        raise FileError(f"{path}: cannot start its decoder: {error.strerror or error}") from None
    if isinstance(outcome, HittableError):
        raise outcome
    return outcome, said


def _outcome(request: IO[bytes], printed: IO[bytes]) -> Any:
    command = [sys.executable, "-P", "-W", "ignore", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with subprocess.Popen(command, stdin=request, stdout=subprocess.PIPE, stderr=printed, env=environment) as child:
        assert child.stdout
        try:
            return pickle.load(child.stdout)
        finally:
            child.kill()  # or an interrupted load would wait for it


def _serve() -> None:
    with os.fdopen(os.dup(1), "wb") as reply:
        os.dup2(2, 1)  # libraries print to either
        path, function, arguments = pickle.load(sys.stdin.buffer)
        try:
            outcome = function(*arguments)
        except HittableError as error:
            outcome = error
        except Exception as error:  # a decoder may raise anything on a damaged file
            outcome = FileError(f"{path}: cannot decode it: {type(error).__name__}: {ascii(str(error))[1:-1][:200]}")
        pickle.dump(outcome, reply, pickle.HIGHEST_PROTOCOL)


if __name__ == "__main__":
    _serve()
