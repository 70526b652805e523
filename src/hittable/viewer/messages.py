"""The messages between the session and the worker process, and their framing on the pipes."""

import pickle
import struct
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from hittable.images.passes import CHANNELS
from hittable.kernel import Vec3
from hittable.scene.scene import Scene
from hittable.viewer.pose import HomeView, Pose

LAYERS = ("picture", "alpha", *CHANNELS)
LENGTH = struct.Struct("<Q")


class Arguments(NamedTuple):
    """The arguments with which `hittable render` loads a scene, and those with which it chooses the scene's camera."""

    scene: tuple[str, ...]
    camera: tuple[str, ...]


class Source(NamedTuple):
    """The worker's first message, which says what to load. It is pickled, functions included.

    file: the scene's, or the script that made the scene.
    settings: these override the scene's own.
    is_framed: whether the scene's camera is fitted to it, rather than read from the file.
    arguments: None if the scene was made in Python. It is then loaded only once.
    using_plugins: runs them. What their code raises, then or within the block, becomes an error that names the line.
    """

    file: Path
    load: Callable[[], Scene]
    settings: dict[str, Any]
    is_framed: bool
    arguments: Arguments | None = None
    plugins: tuple[Path, ...] = ()
    using_plugins: Callable[[Sequence[Path]], AbstractContextManager[object]] = nullcontext


class Display(NamedTuple):
    """How the samples become the image that is shown. Changing it takes no new samples."""

    exposure: float = 0.0
    tone_map: str = "srgb"
    denoise: bool = False


class View(NamedTuple):
    """A request to render a layer from a pose. Repeating it resumes after a pause."""

    pose: Pose
    layer: str
    display: Display


class Pause(NamedTuple):
    pass


class Pick(NamedTuple):
    """A request for the object at a position in the image. `asker` numbers the page, and comes back in the answer."""

    asker: int
    x: float
    y: float
    recentres: bool


class Fit(NamedTuple):
    """A request for the pose that faces the same way as this one, and has the whole scene in view."""

    pose: Pose


class Uses(NamedTuple):
    """Some more files that the scene has read or looked for."""

    files: frozenset[Path]


class Ready(NamedTuple):
    home: HomeView


class Frame(NamedTuple):
    """A rendered frame. `pixels` are RGBA bytes. `facts` go to the page as they are."""

    facts: dict[str, Any]
    pixels: bytes


class Surface(NamedTuple):
    """A point on an object, with the object's name and what else the page says about it."""

    point: Vec3
    name: str
    details: dict[str, str]


class Picked(NamedTuple):
    """The answer to a pick in the image from `pose`. There is no surface where the background shows."""

    pick: Pick
    pose: Pose
    surface: Surface | None


class Fitted(NamedTuple):
    pose: Pose


class Notice(NamedTuple):
    """A message for the user. Unless it `has_lines`, a line break came from a file.

    kind: "activity"; "warning"; "error", which ends the worker; "view error", which concerns only the present view; or
        "stall", which names users' code that is taking long, and has no text once that has returned.
    """

    kind: str
    text: str
    has_lines: bool = False


Request = View | Pause | Pick | Fit
Report = Uses | Ready | Frame | Picked | Fitted | Notice


def packed(message: Source | Request | Report) -> bytes:
    contents = pickle.dumps(message)
    return LENGTH.pack(len(contents)) + contents
