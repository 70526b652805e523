"""The messages between the server and the worker process, and their framing on the pipes."""

import pickle
import struct
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from hittable.images.passes import CHANNELS
from hittable.kernel import Vec3
from hittable.scene.scene import Scene
from hittable.viewer.pose import HomeView, Pose

LAYERS = ("picture", "alpha", *CHANNELS)
LENGTH = struct.Struct("<Q")


class Source(NamedTuple):
    """The worker's first message, which says what to load. It is pickled, functions included.

    settings: these override the scene's own.
    is_framed: whether the scene's camera is fitted to it, rather than read from the file.
    using_plugins: runs them. What their code raises, then or within the block, becomes an error that names the line.
    """

    file: Path
    plugins: tuple[Path, ...]
    settings: dict[str, Any]
    is_framed: bool
    using_plugins: Callable[[Sequence[Path]], AbstractContextManager[object]]
    load: Callable[[], Scene]


class View(NamedTuple):
    """A request to render a layer from a pose. Repeating it resumes after a pause."""

    pose: Pose
    layer: str


class Pause(NamedTuple):
    pass


class Pick(NamedTuple):
    """A request for the object at a position in the image. `asker` numbers the page, and comes back in the answer."""

    asker: int
    x: float
    y: float
    recentres: bool


class Uses(NamedTuple):
    files: frozenset[Path]


class Ready(NamedTuple):
    home: HomeView


class Frame(NamedTuple):
    """A rendered frame. `pixels` are RGBA bytes. `facts` go to the page as they are."""

    facts: dict[str, Any]
    pixels: bytes


class Picked(NamedTuple):
    pick: Pick
    point: Vec3 | None
    facts: dict[str, Any] | None


class Notice(NamedTuple):
    """A message of `kind` "activity", "warning" or "error". Unless it `has_lines`, a line break came from a file."""

    kind: str
    text: str
    has_lines: bool = False


Request = View | Pause | Pick
Report = Uses | Ready | Frame | Picked | Notice


def packed(message: Source | Request | Report) -> bytes:
    contents = pickle.dumps(message)
    return LENGTH.pack(len(contents)) + contents
