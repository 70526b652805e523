"""The flags that several commands share. Importing this must not import NumPy."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from hittable.errors import InvalidValueError

Plugins = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE.py", help="Run this file first, to use its classes. May be repeated."),
]
Files = Annotated[list[Path], Argument(metavar="FILE", hidden=True)]
Define = Annotated[
    list[str] | None,
    Option("-D", "--define", metavar="NAME=VALUE", help="Set a Mitsuba scene's $NAME. May be repeated."),
]
Up = Annotated[str | None, Option(metavar="y|z", help="Which way is up, for the background and the automatic camera.")]
View = Annotated[str | None, Option(metavar="AZ,EL", help="Frame the scene from this azimuth and elevation.")]
Camera = Annotated[str | None, Option(metavar="auto|INDEX", help="Frame the scene, or use a file's camera, from 0.")]
Lighting = Annotated[str | None, Option(metavar="studio|file", help="Studio lighting, or only the file's own.")]
KeepGoing = Annotated[bool, Option("--keep-going", help="After a file fails, go on to the next.")]
SkipExisting = Annotated[bool, Option("--skip-existing", help="Pass over a file whose output is already there.")]
Strict = Annotated[bool, Option("--strict", help="A warning fails the file.")]
Quiet = Annotated[bool, Option("-q", "--quiet", help="Print only warnings and errors.")]
Size = Annotated[str | None, Option(metavar="WxH", help="Width and height in pixels.")]
Threads = Annotated[int | None, Option(metavar="N", help="By default, one for each core.")]


def parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if found := re.fullmatch(r"\s*(\d{1,18})\s*[xX\u00d7, ]\s*(\d{1,18})\s*", text):
        return int(found[1]), int(found[2])
    raise typer.BadParameter(f"{text!r} is not a width and height such as 640x480", param_hint="--size")


def given_settings(**flags: Any) -> dict[str, Any]:
    from hittable.rendering.settings import Settings

    given = {name: value for name, value in flags.items() if value is not None}
    for name, value in given.items():
        try:
            Settings(**{name: value})
        except InvalidValueError as error:
            raise typer.BadParameter(str(error), param_hint=f"--{name.replace('_', '-')}") from None
    return given
