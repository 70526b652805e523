"""The messages between the server and the worker process, and their framing on the pipes."""

import pickle
import struct
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hittable.images.passes import CHANNELS
from hittable.kernel import Vec3
from hittable.scene.scene import Scene
from hittable.viewer.pose import HomeView, Pose

LAYERS = ("picture", "alpha", *CHANNELS)
LENGTH = struct.Struct("<Q")


class Source(Protocol):
    """The worker's first message, which says what to load. `settings` override the scene's own."""

    @property
    def file(self) -> Path: ...

    @property
    def plugins(self) -> tuple[Path, ...]: ...

    @property
    def settings(self) -> dict[str, Any]: ...

    @property
    def is_framed(self) -> bool:
        """Whether the scene's camera was fitted to it, rather than read from the file."""

    def using_plugins(self) -> AbstractContextManager[None]:
        """Runs the plugins. What their code raises, now or within the block, becomes an error that names the line."""

    def load(self) -> Scene: ...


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
