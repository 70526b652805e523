"""Where each input's output goes."""

import os
from collections.abc import Sequence
from pathlib import Path

import typer


def plan_outputs(inputs: Sequence[Path], pattern: str) -> list[Path]:
    """Put each input's stem in place of {name}, refusing a plan in which one file would overwrite another."""
    if len(inputs) > 1 and "{name}" not in pattern:
        example = f"out/{{name}}{Path(pattern).suffix or '.png'}"
        raise typer.BadParameter(f"with several files it must contain {{name}}, as in {example!r}", param_hint="-o")
    outputs = [Path(pattern.replace("{name}", file.stem)) for file in inputs]
    sources = {_identity(file): file for file in inputs}
    claims: dict[str, Path] = {}
    for file, output in zip(inputs, outputs, strict=True):
        identity = _identity(output)
        if identity in sources:
            raise typer.BadParameter(f"it would overwrite the input {str(sources[identity])!r}", param_hint="-o")
        if identity in claims:
            clash = f"{str(claims[identity])!r} and {str(file)!r} would both be saved as {str(output)!r}"
            raise typer.BadParameter(f"{clash}; give them separately", param_hint="-o")
        claims[identity] = file
    return outputs


def _identity(path: Path) -> str:
    # Case is ignored everywhere, since the usual disks of macOS and Windows ignore it.
    return os.path.realpath(path).casefold()
