"""The flags that change a file's camera, lighting, parameters and pose."""

import math
import re
from dataclasses import dataclass
from typing import Any

import typer


@dataclass(frozen=True)
class SceneOverrides:
    """The flags' overrides of a scene file. None keeps the file's own. `camera` is an index, "auto" or XML."""

    up: Any
    view: tuple[float, float] | None
    camera: int | str | None
    lighting: str | None
    define: dict[str, str]
    time: float | None
    animation: str | None
    variant: str | None


def parse_overrides(
    up: str | None = None,
    view: str | None = None,
    camera: str | None = None,
    lighting: str | None = None,
    define: list[str] | None = None,
    time: float | None = None,
    animation: str | None = None,
    variant: str | None = None,
) -> SceneOverrides:
    if time is not None and not math.isfinite(time):
        raise typer.BadParameter(f"it must be a number of seconds, not {time}", param_hint="--time")
    chosen = _camera(camera)
    if view is not None and chosen not in (None, "auto"):
        raise typer.BadParameter("it places the automatic camera, so it cannot go with another", param_hint="--view")
    up, lighting = _choice("--up", up, ("y", "z")), _choice("--lighting", lighting, ("studio", "file"))
    return SceneOverrides(up, _view(view), chosen, lighting, _definitions(define), time, animation, variant)


def _definitions(definitions: list[str] | None) -> dict[str, str]:
    values = {}
    for definition in definitions or ():
        name, equals, value = definition.partition("=")
        if not equals or not name.strip():
            raise typer.BadParameter(f"{definition!r} is not a name and its value such as spp=64", param_hint="-D")
        values[name.strip()] = value
    return values


def _choice(flag: str, text: str | None, choices: tuple[str, ...]) -> str | None:
    if text is not None and text.lower() not in choices:
        raise typer.BadParameter(f"it must be {' or '.join(choices)}, not {text!r}", param_hint=flag)
    return text and text.lower()


def _camera(text: str | None) -> int | str | None:
    if text is not None and re.fullmatch(r"[0-9]{1,18}", text):
        return int(text)
    if text is not None and text.lstrip().startswith("<"):
        return text
    if text is not None and text.lower() != "auto":
        problem = f"it must be auto, a number from 0 or an element such as <camera position='0 0 5'/>, not {text!r}"
        raise typer.BadParameter(problem, param_hint="--camera")
    return text and text.lower()


def _view(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        azimuth, elevation = map(float, text.replace(",", " ").split())
    except ValueError:
        azimuth = elevation = math.nan
    if not (math.isfinite(azimuth) and abs(elevation) <= 90):
        problem = f"{text!r} is not an azimuth and an elevation between -90 and 90, in degrees, such as 35,25"
        raise typer.BadParameter(problem, param_hint="--view")
    return azimuth, elevation
