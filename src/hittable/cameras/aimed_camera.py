"""The base of look-at cameras."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import Annotated, Any, Self

from hittable.cameras.base_camera import IN_REACH
from hittable.cameras.clipped_camera import ClippedCamera
from hittable.cameras.frame import Frame, horizontal_axes, look_along
from hittable.cameras.subject import Measurable, Subject
from hittable.errors import InvalidValueError
from hittable.fields.convert import argument
from hittable.fields.derived import derived
from hittable.fields.kinds import NOT_NEGATIVE, POSITIVE, Kind, Point, Vector
from hittable.fields.plugin import ensure
from hittable.geometry.group import as_world
from hittable.geometry.hittable import Hittable
from hittable.kernel import Vec3, length, unit

_NAMED_AXES = {"y": Vec3(0.0, 1.0, 0.0), "z": Vec3(0.0, 0.0, 1.0)}


class AimedCamera(ClippedCamera):
    """A camera at `position`, with `look_at` in the middle of its image and `up` toward the top."""

    position: Annotated[Point, IN_REACH]
    look_at: Annotated[Point, IN_REACH] = Vec3(0.0, 0.0, 0.0)
    up: Annotated[Vector, IN_REACH] = Vec3(0.0, 1.0, 0.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        ensure(length(self.look_at - self.position) > 0, "look_at must differ from position")
        ensure(length(self.up) > 0, "up must not be zero")

    @derived
    def _frame(self) -> Frame:
        return look_along(self.look_at - self.position, self.up)

    @classmethod
    def framing(
        cls,
        world: Hittable | Iterable[Hittable] | Measurable | Subject,
        azimuth: float = 35.0,
        elevation: float = 25.0,
        up: Any = (0.0, 1.0, 0.0),
        margin: float = 0.1,
        *,
        aspect: float = 1.0,
        **fields: Any,
    ) -> Self:
        """A camera that looks at the middle of `world` and just fits all of it in, unbounded shapes and strays aside.

        world: a hittable, or a scene, in which the shadows on shadow catchers count and the catchers do not.
        azimuth: degrees anticlockwise about `up`, from the front: +Z when +Y is up, -Y when +Z is.
        elevation: degrees above the horizon.
        up: a vector, or "y" or "z".
        margin: the room to spare, as a fraction of what the world takes up.
        aspect: the image's width over its height. The default suits any image that is not taller than wide.
        fields: the camera's other fields, such as `fov`.

        A shadow counts where it takes about a tenth of the light, up to 2.5 times the objects' diagonal from their
        middle. A hittable has no lights, so no shadows are fitted for it.

        Strays are left out if that more than halves the extent. Among ten or more points, triangles or shapes, a stray
        is three times as far from the middle as 98% of them, or as all the others, and no larger than a fiftieth of
        that distance. A group of ten or more shapes that has ten or more instances loses its own strays first, as a
        mesh or an array does.
        """
        owner = f"{cls.__name__}.framing"
        world = world if isinstance(world, Measurable | Subject) else as_world(owner, "world", world)
        turn = math.radians(argument(owner, "azimuth", Kind.FLOAT, azimuth))
        rise = math.radians(argument(owner, "elevation", Kind.FLOAT, elevation))
        margin = argument(owner, "margin", Kind.FLOAT, margin, NOT_NEGATIVE)
        aspect = argument(owner, "aspect", Kind.FLOAT, aspect, POSITIVE)
        up = argument(owner, "up", Kind.VECTOR, _NAMED_AXES.get(up, up) if isinstance(up, str) else up)
        if length(up) == 0:
            raise InvalidValueError(f"{owner}: up must not be zero")

        right, front = horizontal_axes(up)
        level = math.cos(turn) * front + math.sin(turn) * right
        backward = math.cos(rise) * level + math.sin(rise) * unit(up)
        if abs(math.cos(rise)) < 1e-6:  # from straight above or below, only `up` can carry the azimuth
            up = -math.sin(rise) * level
        return cls(position=backward, look_at=(0, 0, 0), up=up, **fields)._fitted(
            Subject.of(world), aspect, 1.0 + margin
        )

    @abstractmethod
    def _fitted(self, subject: Subject, aspect: float, scale: float) -> Self:
        """A camera that faces the same way, with a view `scale` times as wide as the subject needs."""
