"""The files that hold geometry, which `load` and a scene's <model> both read."""

from collections.abc import Callable
from pathlib import Path

from hittable.formats.obj import read_obj
from hittable.geometry.hittable import Hittable

MODEL_READERS: dict[str, Callable[[Path], Hittable]] = {".obj": read_obj}
