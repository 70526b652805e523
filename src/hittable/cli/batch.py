"""Running a command over several files in one process."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from hittable.cli.checksums import add_checksum, has_checksum
from hittable.cli.inputs import ProtectedFiles
from hittable.cli.outputs import plan_outputs
from hittable.cli.terminal import printing_warnings, tell, tell_error
from hittable.cli.unfinished import is_finished
from hittable.errors import FileError, HittableError


class Batch:
    """A command's input files, their outputs, and the policy for failures and warnings.

    Without a `pattern`, each output has its input's name and `suffix`, and replaces only a file that we wrote there.
    """

    def __init__(
        self,
        files: Sequence[Path],
        pattern: str | None,
        suffix: str,
        keep_going: bool,
        skip_existing: bool,
        strict: bool,
        quiet: bool,
    ) -> None:
        self.pattern, self._suffix, self._is_default = pattern or "{name}" + suffix, suffix, not pattern
        self.outputs = plan_outputs(files, self.pattern)
        self._pairs = list(zip(files, self.outputs, strict=True))
        self._keep_going, self._skip_existing, self._strict, self.quiet = keep_going, skip_existing, strict, quiet
        self.protected = ProtectedFiles()
        self._failures = 0
        self._warnings: list[str] = []

    def protect_inputs(self, define: Mapping[str, str], read_by_plugins: Iterable[Path]) -> None:
        """Keep every output off every file that any of the inputs names."""
        from hittable.formats.named_files import NamedFiles  # needs NumPy

        named = NamedFiles(define)
        self.protected.add("a plugin", read_by_plugins)
        for file, _ in self._pairs:
            self.protected.add(file, [file, *named.of(file)])

    def run(
        self,
        check: Callable[[Path, Path], None],
        work: Callable[[Path, Path], None],
        files_of: Callable[[Path, Path], Sequence[Path]] = lambda _, output: [output],
    ) -> None:
        """Call `check` on every input and its output, then `work` on each. Exits with status 1 if any fails.

        `files_of` gives the files written for an input's output, which may stand for several, such as numbered frames.
        """
        pending = []
        # A mistake in the last name should not come to light only after the first images' hours of work.
        for file, output in self._pairs:
            if not self._attempt(lambda *pair: self._check_targets(files_of(*pair)), file, output):
                continue
            if self._skip_existing and is_finished(last := files_of(file, output)[-1]):
                self._log(f"skipped {file}: {last} is already there")
            elif self._attempt(check, file, output):
                pending.append((file, output))
        for file, output in pending:
            started = time.perf_counter()
            if self._attempt(work, file, output):
                saved = output if (last := files_of(file, output)[-1]) == output else f"frames up to {last}"
                self._log(f"saved {saved} ({time.perf_counter() - started:.1f} s)")
        if self._failures:
            tell(f"{self._failures:,} of {len(self._pairs):,} files failed")
            sys.exit(1)

    def note_written(self, file: Path, output: Path) -> None:
        """Let a later command replace an output that has its default name."""
        if output == Path(file.stem + self._suffix):
            add_checksum(output)

    def enforce_strictness(self, file: Path) -> None:
        """Under --strict, fail the current file if it has given a warning."""
        if self._strict and self._warnings:
            raise FileError(f"{file}: it gave a warning, which --strict does not allow")

    def _check_targets(self, targets: Sequence[Path]) -> None:
        self.protected.check(targets)
        for target in targets if self._is_default else ():
            if os.path.isfile(target) and not has_checksum(target):
                cause = "it may be a texture or your own work, as it has no valid checksum of hittable's"
                advice = f"name another with -o, or give -o '{self.pattern}' to use this name all the same"
                raise FileError(f"{target}: {cause}, so it is left as it is; {advice}")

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
