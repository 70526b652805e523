"""Validating the commands that a page sends. Each is a JSON list of a name and its parameters."""

import json
from typing import Any

from hittable.cameras.base_camera import FARTHEST, IN_REACH
from hittable.errors import InvalidValueError
from hittable.fields.kinds import Limits
from hittable.images.tone import TONE_MAPS
from hittable.viewer.messages import LAYERS

LONGEST = 512

_SHIFT, _PLACE, _STOPS, _LENGTH = Limits(-8.0, 8.0), Limits(0.0, 1.0), Limits(-64.0, 64.0), Limits(0.0, FARTHEST)
_PARAMETERS: dict[str, tuple[Limits | tuple[str, ...], ...]] = {
    "orbit": (_SHIFT, _SHIFT),  # across and down, in heights of the image
    "pan": (_SHIFT, _SHIFT),
    "zoom": (_SHIFT,),  # in doublings
    "reset": (),
    "fit": (),
    "restore": (*[IN_REACH] * 10, _LENGTH, _LENGTH),  # what an earlier server's status had as its viewpoint
    "choose": (LAYERS, _STOPS, TONE_MAPS, ("noisy", "denoised")),
    "pick": (_PLACE, _PLACE),  # from the top left
    "centre": (_PLACE, _PLACE),
    "next": (),  # the last frame is drawn
}


def parsed(text: object) -> tuple[str, list[Any]]:
    try:
        command = json.loads(text) if isinstance(text, str) else None
    except ValueError:
        command = None
    if not (isinstance(command, list) and command and isinstance(command[0], str) and command[0] in _PARAMETERS):
        raise InvalidValueError(f"a command is a JSON list that begins with one of {', '.join(_PARAMETERS)}")
    name, *values = command
    if len(values) != len(_PARAMETERS[name]):
        raise InvalidValueError(f"{name} takes {len(_PARAMETERS[name])} parameters, not {len(values)}")
    for value, allowed in zip(values, _PARAMETERS[name], strict=True):
        if isinstance(allowed, Limits):
            if type(value) not in (int, float) or not allowed.admit(value):
                raise InvalidValueError(f"{name} takes numbers from {allowed.low:g} to {allowed.high:g}")
        elif value not in allowed:
            raise InvalidValueError(f"{name} takes one of {', '.join(allowed)}")
    return name, values
