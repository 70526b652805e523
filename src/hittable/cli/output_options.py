"""The flags that say how images are saved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from hittable.errors import InvalidValueError
from hittable.images.animation import FPS, check_animation, check_rate, is_one_file, numbered, write_animation
from hittable.images.image import Image, save
from hittable.images.passes import CHANNELS
from hittable.images.save_options import LAYERED, SUFFIXES, SaveOptions, check_writable


@dataclass(frozen=True)
class OutputOptions:
    """The output options of `render`. `frames` is how many there are, or None for one image.

    With `animate`, each file's animation decides how many.
    """

    options: SaveOptions
    frames: int | None
    animate: bool
    fps: float

    def check(self, output: Path) -> None:
        if self.frames:
            check_animation(output, self.fps, self.options)
        else:
            check_writable(output, self.options)

    def files(self, output: Path) -> list[Path]:
        """Return the files that are written for an output."""
        if not self.frames or is_one_file(output):
            return [output]
        return [numbered(output, number) for number in range(self.frames)]

    def passes(self, output: Path, wanted: Sequence[str]) -> Sequence[str]:
        """Return the passes that the output file will hold, which are the only ones worth rendering."""
        if self.options.layer:
            return [self.options.layer] if self.options.layer in CHANNELS else []
        return wanted if output.suffix.lower() in LAYERED else []

    def write(self, images: Iterable[Image], output: Path) -> None:
        if self.frames:
            write_animation(images, output, self.fps, self.options)
        else:
            save(next(iter(images)), output, self.options)


def parse_output_options(
    output: Path, flags: dict[str, Any], passes: Sequence[str], frames: int | None, animate: bool, fps: float | None
) -> OutputOptions:
    suffix = output.suffix.lower()
    if fps is not None and not (animate or (frames and is_one_file(output))):
        raise typer.BadParameter("it is for --animate, or a --turntable in a .gif or .webp file", param_hint="--fps")
    try:
        options = SaveOptions(**{name: value for name, value in flags.items() if value is not None})
        if suffix in SUFFIXES or is_one_file(output):  # any other is a bad path, which is not bad usage
            options.check_format(suffix)
        check_rate(FPS if fps is None else fps, suffix)
    except InvalidValueError as error:
        raise typer.BadParameter(str(error).partition(": ")[2].replace("tone_map", "tone-map")) from None
    if set(passes) - {options.layer} and (options.layer or suffix not in LAYERED):
        problem = "they would not be saved: write an .exr or .npz file, or choose one with --layer alone"
        raise typer.BadParameter(problem, param_hint="--passes")
    return OutputOptions(options, frames, animate, FPS if fps is None else fps)
