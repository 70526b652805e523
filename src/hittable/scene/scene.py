"""A world, with the camera and lighting that are needed to render it."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.subject import framed_leaves
from hittable.errors import InvalidValueError
from hittable.fields.convert import argument, convert
from hittable.fields.field import Field
from hittable.fields.kinds import NOT_NEGATIVE, Kind
from hittable.fields.plugin import Plugin
from hittable.fields.wording import brief, call, explaining_keywords
from hittable.geometry.group import as_world
from hittable.geometry.hittable import Hittable
from hittable.geometry.support import Placed
from hittable.kernel import Vec3
from hittable.lights.background import Background
from hittable.lights.light import Light
from hittable.lights.studio import Studio
from hittable.lights.uniform import Uniform
from hittable.materials.volume import Volume
from hittable.scene.caught_shadows import has_catchers, objects_and_shadows

_UP = Field("up", Kind.CHOICE, choices=("y", "z"))
_FOG = Field("fog", Kind.OBJECT, nullable=True, holds=Volume)
_LIGHTS_SHOWN = 10


class Scene:
    """A world, with a camera, a background and lights. Each attribute can be set later, and is checked then too.

    world: a hittable, or an iterable of them, which becomes a `Group`, or another scene for its world.
        None is an empty group.
    camera: None leaves it to the renderer, which frames the world.
    background: a colour, which is radiance, or a `Background`. None leaves it to the renderer.
    lights: a light, or an iterable of them, kept as a tuple. Shapes that emit need not be listed.
    up: "y" or "z". It turns the background and the automatic camera, and moves no geometry.
    fog: a `Volume` that fills the world's bounds and reaches the camera, but not the inside of glass.

    `settings` holds the arguments of `render` that a scene file set.

    Over a `Plane`, fog is a layer that ends at the camera or the highest bounded object, so the sun and the sky still
    shine into it.

    Faces coincide if they lie within a few millionths of their coordinates of each other, and only one of them shows. A
    face that emits toward the ray comes first, then an opaque one, then a shadow catcher, and glass last. Among equals
    it is one that faces the ray, and then the last object in the scene.

    Rays are traced in float32, about an origin near the geometry that the camera is among. A scene and its lights may
    be scaled by 1e-14 or 1e14. Detail finer than about a millionth of a shape's size, or of its distance from the bulk
    of its mesh, array or CSG solid, is lost. A shape that is larger than 1e15 counts as unbounded, and a mesh may not
    be. A camera's coordinates may be up to 1e30.

    Far from zero, `hit.point` stays precise relative to a `Point` field of the material or its textures, as long as
    they do not read `hit.local_point`.
    """

    __slots__ = (
        "__weakref__",
        "_background",
        "_camera",
        "_cameras",
        "_fog",
        "_has_default_lighting",
        "_lights",
        "_settings",
        "_up",
        "_world",
    )

    _cameras: tuple[BaseCamera, ...]
    """These are all the cameras of the file that it came from."""

    _has_default_lighting: bool
    """This says whether the background is a reader's choice rather than the file's or the user's."""

    @explaining_keywords
    def __init__(
        self,
        world: "Hittable | Iterable[Hittable] | Scene | None" = None,
        camera: BaseCamera | None = None,
        background: Any = None,
        lights: Light | Iterable[Light] | None = None,
        up: Literal["y", "z"] = "y",
        fog: Volume | None = None,
    ) -> None:
        self.world = world
        self.camera = camera
        self.background = background
        self.lights = lights
        self.up = up
        self.fog = fog
        self.settings = {}
        self._cameras = ()

    @property
    def world(self) -> Hittable:
        """All that rays can hit."""
        return self._world

    @world.setter
    def world(self, world: "Hittable | Iterable[Hittable] | Scene | None") -> None:
        self._world = as_world("Scene", "world", () if world is None else world)

    @property
    def camera(self) -> BaseCamera | None:
        """None leaves it to the renderer, which frames the world."""
        return self._camera

    @camera.setter
    def camera(self, camera: BaseCamera | None) -> None:
        if camera is not None and not isinstance(camera, BaseCamera):
            raise InvalidValueError(f"Scene: camera must be a camera or None, not {brief(camera)}")
        self._camera = camera

    @property
    def background(self) -> Background | Vec3 | None:
        """What a ray sees when it hits nothing. None leaves it to the renderer."""
        return self._background

    @background.setter
    def background(self, background: Any) -> None:
        if background is not None and not isinstance(background, Background):
            if isinstance(background, (type, Plugin)):
                message = f"Scene: background must be a colour or a background such as Sky(), not {brief(background)}"
                raise InvalidValueError(message)
            background = argument("Scene", "background", Kind.COLOR, background, NOT_NEGATIVE)
        self._background: Background | Vec3 | None = background
        self._has_default_lighting = False

    @property
    def lights(self) -> tuple[Light, ...]:
        """The lights that have no surface. Shapes that emit are in `world`."""
        return self._lights

    @lights.setter
    def lights(self, lights: Light | Iterable[Light] | None) -> None:
        several = isinstance(lights, Iterable) and not isinstance(lights, (Hittable, str))
        given: tuple[Any, ...] = () if lights is None else tuple(lights) if several else (lights,)  # type: ignore[arg-type]
        for light in given:
            if not isinstance(light, Light):
                message = f"Scene: lights must be lights such as PointLight(...), not {brief(light)}"
                raise InvalidValueError(message + _where_it_belongs(light))
        self._lights: tuple[Light, ...] = given

    @property
    def up(self) -> Literal["y", "z"]:
        """Which way is up, for the background and the automatic camera."""
        return self._up

    @up.setter
    def up(self, up: Literal["y", "z"]) -> None:
        self._up: Literal["y", "z"] = convert("Scene", _UP, up)

    @property
    def fog(self) -> Volume | None:
        """The volume that is between everything."""
        return self._fog

    @fog.setter
    def fog(self, fog: Volume | None) -> None:
        self._fog: Volume | None = convert("Scene", _FOG, fog)

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of `render` that a scene file set. A call's own override them."""
        return self._settings

    @settings.setter
    def settings(self, settings: Mapping[str, Any]) -> None:
        if not isinstance(settings, Mapping):
            raise InvalidValueError(f"Scene: settings must be a dict of render's arguments, not {brief(settings)}")
        self._settings = dict(settings)

    def __repr__(self) -> str:
        lines = [f"{name}: {brief(part)}" for name in ("camera", "background", "fog") if (part := getattr(self, name))]
        lines += [f"light: {brief(light)}" for light in self.lights[:_LIGHTS_SHOWN]]
        if len(self.lights) > _LIGHTS_SHOWN:
            lines.append(f"... and {len(self.lights) - _LIGHTS_SHOWN:,} more lights")
        heading = call("Scene", [("up", self.up), *self.settings.items()])
        return heading + "\n" + textwrap.indent("\n".join([*lines, repr(self.world)]), "  ")

    def _framed_leaves(self) -> tuple[Sequence[Placed], Sequence[Placed]]:
        """Return what a camera should have in view: the objects, and their shadows on shadow catchers."""
        if not has_catchers(self.world):
            return framed_leaves(self.world._bounding_leaves()), []
        background = background_of(self, bool(emitters_in(self.world)))
        return objects_and_shadows(self.world, self.lights, background, self.up)


def background_of(scene: Scene, anything_emits: bool) -> Background:
    """Return a scene's background, or the default: a studio if the scene has no light of its own, else black."""
    if isinstance(scene.background, Background):
        return scene.background._in_scene(scene.up)
    if scene.background is None and not anything_emits and not scene.lights:
        return Studio()
    return Uniform(0.0 if scene.background is None else scene.background)


def emitters_in(world: Hittable) -> set[int]:
    """Return the identities of the hittables whose own material may emit."""
    return {id(node) for node in world._with_descendants() if node.material is not None and node.material._may_emit()}


def as_scene(owner: str, scene_or_hittable: object) -> Scene:
    if isinstance(scene_or_hittable, Scene):
        return scene_or_hittable
    return Scene(as_world(owner, "what is not a scene", scene_or_hittable))


def _where_it_belongs(value: Any) -> str:
    if isinstance(value, Hittable):
        return "; a shape that emits goes in the world"
    return "; give it as the background" if isinstance(value, Background) else ""
