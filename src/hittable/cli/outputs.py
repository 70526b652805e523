"""Choosing the path of each input's output and checkpoint."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import typer

from hittable.errors import FileError

MAX_FRAMES = 100_000


def plan_outputs(inputs: Sequence[Path], pattern: str, flag: str = "-o") -> list[Path]:
    """Put each input's stem in place of {name}, refusing a plan in which one file would overwrite another."""
    if len(inputs) > 1 and "{name}" not in pattern:
        example = f"out/{{name}}{Path(pattern).suffix or '.png'}"
        raise typer.BadParameter(f"with several files it must contain {{name}}, as in {example!r}", param_hint=flag)
    outputs = [Path(pattern.replace("{name}", file.stem)) for file in inputs]
    sources = {_identity(file): file for file in inputs}
    claims: dict[str, Path] = {}
    for file, output in zip(inputs, outputs, strict=True):
        identity = _identity(output)
        if identity in sources:
            raise typer.BadParameter(f"it would overwrite the input {str(sources[identity])!r}", param_hint=flag)
        if identity in claims:
            clash = f"{str(claims[identity])!r} and {str(file)!r} would both be saved as {str(output)!r}"
            raise typer.BadParameter(f"{clash}; give them separately", param_hint=flag)
        claims[identity] = file
    return outputs


class Checkpoints(NamedTuple):
    """The --checkpoint pattern, and the path it gives for each input. Both are empty without the flag."""

    pattern: str
    paths: dict[Path, Path]


def plan_checkpoints(inputs: Sequence[Path], pattern: str | None, outputs: Sequence[Path]) -> Checkpoints:
    if pattern is None:
        return Checkpoints("", {})
    checkpoints, taken = plan_outputs(inputs, pattern, "--checkpoint"), set(map(_identity, outputs))
    for checkpoint in checkpoints:
        if not checkpoint.name:
            raise typer.BadParameter(f"{pattern!r} is not the name of a file", param_hint="--checkpoint")
        if _identity(checkpoint) in taken:
            raise typer.BadParameter(f"the output {str(checkpoint)!r} would overwrite it", param_hint="--checkpoint")
    return Checkpoints(pattern, dict(zip(inputs, checkpoints, strict=True)))


def make_folder(path: Path, pattern: str) -> None:
    """Create a path's folder if the pattern has {name}. For a single file, a missing one is more likely a typo."""
    if "{name}" in pattern:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(f"{path}: cannot make its folder: {error.strerror or error}") from None


def _identity(path: Path) -> str:
    # Case is ignored everywhere, since the usual disks of macOS and Windows ignore it.
    return os.path.realpath(path).casefold()
