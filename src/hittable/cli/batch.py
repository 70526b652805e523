"""Running a command over several files in one process."""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from hittable.cli.outputs import plan_outputs
from hittable.cli.terminal import printing_warnings, tell, tell_error
from hittable.cli.unfinished import is_finished
from hittable.errors import FileError, HittableError


class Batch:
    """A command's input files, their outputs, and the policy for failures and warnings."""

    def __init__(
        self, files: Sequence[Path], pattern: str, keep_going: bool, skip_existing: bool, strict: bool, quiet: bool
    ) -> None:
        self.outputs = plan_outputs(files, pattern)
        self._pairs = list(zip(files, self.outputs, strict=True))
        self.pattern = pattern
        self._keep_going, self._skip_existing, self._strict, self.quiet = keep_going, skip_existing, strict, quiet
        self._failures = 0
        self._warnings: list[str] = []

    def run(
        self,
        check: Callable[[Path, Path], None],
        work: Callable[[Path, Path], None],
        last_file: Callable[[Path], Path] = Path,
    ) -> None:
        """Call `check` on every input and its output, then `work` on each. Exits with status 1 if any fails.

        `last_file` gives the last file written for an output that stands for several, such as numbered frames.
        """
        pending = []
        # A mistake in the last name should not come to light only after the first images' hours of work.
        for file, output in self._pairs:
            if self._skip_existing and is_finished(last_file(output)):
                self._log(f"skipped {file}: {last_file(output)} is already there")
            elif self._attempt(check, file, output):
                pending.append((file, output))
        for file, output in pending:
            started = time.perf_counter()
            if self._attempt(work, file, output):
                saved = output if last_file(output) == output else f"frames up to {last_file(output)}"
                self._log(f"saved {saved} ({time.perf_counter() - started:.1f} s)")
        if self._failures:
            tell(f"{self._failures:,} of {len(self._pairs):,} files failed")
            sys.exit(1)

    def enforce_strictness(self, file: Path) -> None:
        """Under --strict, fail the current file if it has given a warning."""
        if self._strict and self._warnings:
            raise FileError(f"{file}: it gave a warning, which --strict does not allow")

    def _attempt(self, step: Callable[[Path, Path], None], file: Path, output: Path) -> bool:
        try:
            with printing_warnings() as self._warnings:
                step(file, output)
        except (HittableError, MemoryError) as error:
            if not self._keep_going:
                raise
            tell_error(error, file)
            self._failures += 1
            return False
        return True

    def _log(self, line: str) -> None:
        if not self.quiet:
            tell(line)
