"""What the server and the rendering process tell each other, and how it crosses the pipes."""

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
    """The first message: what to show. `settings` override the scene's own."""

    @property
    def file(self) -> Path: ...

    @property
    def plugins(self) -> tuple[Path, ...]: ...

    @property
    def settings(self) -> dict[str, Any]: ...

    @property
    def is_framed(self) -> bool:
        """Whether the scene's camera was fitted to it, rather than read from the file."""

    def blaming(self) -> AbstractContextManager[None]:
        """Runs the plugins. What their code raises, now or within the block, becomes an error that names the line."""

    def load(self) -> Scene: ...


class View(NamedTuple):
    """Render this. Asking for the same again carries on after a pause."""

    pose: Pose
    layer: str


class Pause(NamedTuple):
    pass


class Pick(NamedTuple):
    """What is at this place in the picture? `asker` comes back with the answer."""

    asker: int
    x: float
    y: float
    recentres: bool


class Uses(NamedTuple):
    files: frozenset[Path]


class Ready(NamedTuple):
    home: HomeView


class Frame(NamedTuple):
    """`pixels` are RGBA bytes. `facts` go to the page as they are."""

    facts: dict[str, Any]
    pixels: bytes


class Picked(NamedTuple):
    pick: Pick
    point: Vec3 | None
    facts: dict[str, Any] | None


class Notice(NamedTuple):
    """`kind` is "activity", "warning" or "error". Unless it `has_lines`, a line break in it came from a file."""

    kind: str
    text: str
    has_lines: bool = False


Request = View | Pause | Pick
Report = Uses | Ready | Frame | Picked | Notice


def packed(message: Source | Request | Report) -> bytes:
    contents = pickle.dumps(message)
    return LENGTH.pack(len(contents)) + contents
