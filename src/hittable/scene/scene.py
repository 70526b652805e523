"""A world, with what is needed to take a picture of it."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from hittable.cameras.base_camera import BaseCamera
from hittable.errors import InvalidValueError
from hittable.fields.convert import argument, convert
from hittable.fields.field import Field
from hittable.fields.kinds import NOT_NEGATIVE, Kind
from hittable.fields.plugin import Plugin
from hittable.fields.wording import brief, call
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable, checked_hittable
from hittable.kernel import Vec3
from hittable.lights.background import Background

_UP = Field("up", Kind.CHOICE, choices=("y", "z"))


class Scene:
    """A world, with a camera and a background. Each attribute can be set later, and is checked then too.

    world: a hittable, or an iterable of them, which becomes a `Group`. None is an empty group.
    camera: None leaves it to the renderer, which frames the world.
    background: a colour, which is radiance, or a `Background`. None leaves it to the renderer.
    up: "y" or "z". It turns the background and the automatic camera, and moves no geometry.

    `settings` holds the arguments of `render` that a scene file set.
    """

    __slots__ = ("__weakref__", "_background", "_camera", "_settings", "_up", "_world")

    def __init__(
        self,
        world: Hittable | Iterable[Hittable] | None = None,
        camera: BaseCamera | None = None,
        background: Any = None,
        up: Literal["y", "z"] = "y",
    ) -> None:
        self.world = world
        self.camera = camera
        self.background = background
        self.up = up
        self.settings = {}

    @property
    def world(self) -> Hittable:
        return self._world

    @world.setter
    def world(self, world: Hittable | Iterable[Hittable] | None) -> None:
        if world is None:
            world = Group()
        elif isinstance(world, Iterable) and not isinstance(world, (Hittable, str)):
            world = Group(world)
        self._world = checked_hittable("Scene", "world", world)

    @property
    def camera(self) -> BaseCamera | None:
        return self._camera

    @camera.setter
    def camera(self, camera: BaseCamera | None) -> None:
        if camera is not None and not isinstance(camera, BaseCamera):
            raise InvalidValueError(f"Scene: camera must be a camera or None, not {brief(camera)}")
        self._camera = camera

    @property
    def background(self) -> Background | Vec3 | None:
        return self._background

    @background.setter
    def background(self, background: Any) -> None:
        if background is not None and not isinstance(background, Background):
            if isinstance(background, (type, Plugin)):
                message = f"Scene: background must be a colour or a background such as Sky(), not {brief(background)}"
                raise InvalidValueError(message)
            background = argument("Scene", "background", Kind.COLOR, background, NOT_NEGATIVE)
        self._background: Background | Vec3 | None = background

    @property
    def up(self) -> Literal["y", "z"]:
        return self._up

    @up.setter
    def up(self, up: Literal["y", "z"]) -> None:
        self._up: Literal["y", "z"] = convert("Scene", _UP, up)

    @property
    def settings(self) -> dict[str, Any]:
        return self._settings

    @settings.setter
    def settings(self, settings: Mapping[str, Any]) -> None:
        if not isinstance(settings, Mapping):
            raise InvalidValueError(f"Scene: settings must be a dict of render's arguments, not {brief(settings)}")
        self._settings = dict(settings)

    def __repr__(self) -> str:
        lines = [f"{name}: {brief(part)}" for name in ("camera", "background") if (part := getattr(self, name))]
        heading = call("Scene", [("up", self.up), *self.settings.items()])
        return heading + "\n" + textwrap.indent("\n".join([*lines, repr(self.world)]), "  ")

    def _finite_reach(self, directions: Sequence[Vec3]) -> list[float]:
        """Lets a camera frame a scene as it does a hittable."""
        return self.world._finite_reach(directions)
