"""A command's outputs and checkpoints never overwrite its inputs, or the files that those name.

That includes a texture that is unused or missing, and an image that a plugin has loaded. Without `-o`, a checksum in
the existing file must also show that it is an unchanged output. Outputs are checked before the first render, and are
never half written. A hidden file, `.NAME.unfinished`, marks one that was stopped.
"""

import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hittable.errors import FileError
from hittable.files import noting_reads


class ProtectedFiles:
    """The files that a command must not write, each with an input that names it.

    A missing one is among them, since the input would take our output for its texture from then on.
    """

    def __init__(self) -> None:
        self._users: dict[Hashable, Path | str] = {}

    def add(self, user: Path | str, files: Iterable[Path]) -> None:
        for file in set(files):
            with suppress(ValueError):  # a name with a null byte
                self._users.setdefault(_identity(file), user)

    @contextmanager
    def loading(self, user: Path, targets: Iterable[Path]) -> Iterator[None]:
        """Protect what the block reads, and check the targets again. A plugin may read a file that no input names."""
        with noting_reads() as files:
            yield
        self.add(user, files)
        self.check(targets)

    def check(self, targets: Iterable[Path], flag: str = "-o") -> None:
        """Raise FileError if any of the files that are to be written is protected."""
        for target in targets:
            if user := self._users.get(_identity(target)):
                exists = os.path.exists(target)
                cause = "uses this file, so it is left as it is" if exists else "looks for this file, and would use it"
                raise FileError(f"{target}: {user} {cause}; name another with {flag}")


def _identity(path: Path) -> Hashable:
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path).casefold()  # readers ignore case in looking for a file
    return status.st_dev, status.st_ino
