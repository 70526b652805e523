"""Values and suggestions, put into words for messages and reprs."""

import difflib
import functools
import inspect
import re
import reprlib
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from hittable.errors import InvalidValueError

P = ParamSpec("P")
Result = TypeVar("Result")

_SYNONYMS = {
    "samples": "spp samplesperpixel samplecount nsamples numsamples",
    "bounces": "maxdepth depth maxbounces",
    "size": "width height resolution res imagewidth imageheight",
    "threads": "nthreads numthreads njobs workers",
    "aperture": "defocusangle apertureradius lensradius fstop",
    "focus_distance": "focusdist focaldistance",
    "fov": "vfov fovy fieldofview",
    "position": "lookfrom origin eye location pos",
    "look_at": "target to",
    "up": "vup",
    "object_id": "instanceid instance instances segmentation mask id objectindex",
    "flow": "motion motionvectors velocity opticalflow vector",
    "local_position": "localpoint objectcoordinates nocs",
    "primitive": "primindex primid faceid face",
    "center": "centre position",
    "albedo": "color colour reflectance diffuse",
    "base_color": "color colour albedo",
    "emission": "radiance emit color colour intensity",
    "ior": "refractionindex refractiveindex indexofrefraction ir eta",
    "fuzz": "roughness",
    "roughness": "fuzz alpha",
    "material": "mat bsdf",
    "point": "p position pos",
    "normal": "n",
    "uv": "u v",
    "t": "distance",
    "origin": "o orig",
    "direction": "d dir wo",
    "attenuation": "weight color albedo",
    "hit": "intersect rayintersect trace",
    "transmittance": "occluded raytest visible shadow",
    "background": "environment sky",
    "evaluate": "eval pdf scatteringpdf",
    "value_at": "value eval",
}
"""For some of our names, what textbooks and other renderers call the same thing, in lower case and without "_"."""


def near_miss(word: Any, candidates: Iterable[Any]) -> str:
    """A suggestion to append to a message when `word` looks like a typo or is a known synonym, else nothing."""
    spellings, plain = {str(candidate).lower(): candidate for candidate in candidates}, re.sub("[-_]", "", str(word))
    synonyms = [x for x in spellings if plain.lower() in _SYNONYMS.get(x.replace("-", "_"), "").split()]
    alike = functools.partial(difflib.get_close_matches, str(word).lower(), spellings, n=1)
    matches = alike(cutoff=0.85) or synonyms or alike()
    return f"; did you mean {spellings[matches[0]]!r}?" if matches else ""


def brief(value: Any) -> str:
    """A short, one-line form of a value. An array shows only its shape."""
    if isinstance(value, np.ndarray) and value.ndim > 0:
        return f"<{' x '.join(map(str, value.shape))} array>"
    if isinstance(value, float | np.floating):
        return f"{value + 0.0:.9g}"
    if isinstance(value, tuple) and 1 < len(value) <= 4:
        return f"({', '.join(map(brief, value))})"
    if isinstance(value, list | tuple | dict | set):
        return reprlib.repr(value)
    return repr(value).partition("\n")[0]


def explaining_keywords(function: Callable[P, Result]) -> Callable[P, Result]:
    """Makes a function answer an unknown keyword with the one that was meant."""
    known, title = list(inspect.signature(function).parameters), function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> Result:
        for name in kwargs:
            if name not in known:
                hint = near_miss(name, known) or f"; it takes {', '.join(known[1:])}"
                raise InvalidValueError(f"{title} has no argument {name!r}{hint}")
        return function(*args, **kwargs)

    return checked


def place_of(function: Any) -> str:
    """Names the file and the line where a function is defined, as a traceback would."""
    code = inspect.unwrap(function).__code__
    return f'File "{code.co_filename}", line {code.co_firstlineno}, in {code.co_name}'


def call(name: str, arguments: Iterable[tuple[str, Any]]) -> str:
    """Formats `name(key=value, ...)`, leaving out the values that are None."""
    return f"{name}({', '.join(f'{key}={brief(value)}' for key, value in arguments if value is not None)})"
