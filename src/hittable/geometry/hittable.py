"""The base of everything that a ray can hit."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from hittable.errors import InvalidValueError
from hittable.fields.convert import argument
from hittable.fields.kinds import Kind
from hittable.fields.plugin import Plugin
from hittable.fields.provenance import is_built_in
from hittable.fields.wording import brief
from hittable.geometry import transform
from hittable.geometry.intervals import Interior, Intervals
from hittable.geometry.nesting import check_expansion, recursing
from hittable.geometry.support import BOX_DIRECTIONS, Bounds, Leaf, Placed, bounds_from, support_of
from hittable.geometry.transform import IDENTITY, Matrix
from hittable.kernel import Hit, Ray, Vec3
from hittable.lights.light import Light
from hittable.materials.material import Material

if TYPE_CHECKING:
    from hittable.geometry.csg.clipped import Clipped
    from hittable.geometry.csg.difference import Difference
    from hittable.geometry.csg.intersection import Intersection
    from hittable.geometry.csg.union import Union
    from hittable.geometry.instance import Instance
    from hittable.geometry.moving import Moving

_MAX_CHILDREN = 12
_MAX_LINES = 200


class CompositeClasses(NamedTuple):
    """The subclasses that the methods of `Hittable` use. They import it, so the package's `__init__` gives them."""

    instance: type["Instance"]
    moving: type["Moving"]
    clipped: type["Clipped"]
    union: type["Union"]
    intersection: type["Intersection"]
    difference: type["Difference"]
    hit_shape: Any


class Hittable:
    """A shape, a mesh, or something made of other hittables.

    For a kind of your own, subclass it and define `hit`, which returns `Hit.at(...)` or None. With `bounds` it joins
    the BVH, and without it is unbounded. The class is a `Shape`, with its fields, keywords and optional methods.

    Such a class has one material, which is in any attribute or comes from the keywords. Without one, it takes that of
    the shapes that it holds. The renderer reads `t`, `normal`, `front_face`, `uv` and `tangent` from its hit.

    The methods that change a transform, a name or a material return a new hittable, which shares the geometry.
    Solids combine with `|`, `&` and `-`.

    `translated`, `rotated`, `scaled`, `transformed` and `fitted` return an `Instance`. Called on an instance that has
    no name, they return a copy with the combined transform. `named` and `with_material` return a changed copy of a
    shape or an instance, and an instance of a mesh or a group. A mesh is copied for a material with a row for each
    face.

    Groups, instances and CSG solids nest up to 10,000 deep. Python's recursion limit, which allows at least 150 levels,
    applies in `hit`, with a checkpoint, and to intersections and clipped hittables inside each other. A chain of
    `clipped` calls is one level.

    A world may have 16,777,216 shapes and meshes, counting each instance. An array of shapes counts as one. Tracing
    counts the shapes in an instanced group as one too, and so do `bounds` and the automatic camera from ten instances
    of ten shapes on, but `hit` counts them all.
    """

    name: str | None = None
    material: Material | None = None

    _composites: ClassVar[CompositeClasses]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        if is_built_in(cls) or any(issubclass(base, Hittable) for base in cls.__bases__ if base is not Hittable):
            super().__init_subclass__(**kwargs)
        else:  # groups and meshes are hittables too, so what gives a class fields cannot be in this one
            cls.__bases__ = tuple(cls._composites.hit_shape if base is Hittable else base for base in cls.__bases__)
            super(cls, cls).__init_subclass__(**kwargs)

    @classmethod
    def _as_part(cls, value: Any) -> Any:
        """Checks a value for a field that holds a shape."""
        if isinstance(value, Hittable) and getattr(value, "_traced", None) is not value:
            raise InvalidValueError(
                f"must be a single shape, since compiled code cannot call the methods of this {type(value).__name__}; "
                "wrap each shape by itself, or move the whole with translated, rotated or scaled"
            )
        return Plugin._as_part.__func__(cls, value)  # type: ignore[attr-defined]

    def hit(self, ray: Ray, t_min: float = 0.0, t_max: float = math.inf) -> Hit | None:
        """The closest hit with `t_min < t < t_max`, or None. Runs as plain Python, in float64.

        `t` is in lengths of the ray's direction. Passing it back as `t_min` gives the next crossing. A ray that is
        infinite, NaN or without a direction misses.
        """
        if not isinstance(ray, Ray):
            raise InvalidValueError(f"hit: ray must be a Ray(origin, direction), not {brief(ray)}")
        t_min = argument("hit", "t_min", Kind.FLOAT, t_min, None)
        t_max = argument("hit", "t_max", Kind.FLOAT, t_max, None)
        with recursing("hit: the hittable is", check_expansion(self)):
            return self._hit(ray, t_min, t_max) if is_traceable(ray) and t_min < t_max else None

    hit.compiled_as = "hittable.geometry.shape:single_hit"  # type: ignore[attr-defined]

    def bounds(self) -> Bounds:
        """The lowest and highest corners of the axis-aligned box around it. They may be infinite.

        Something empty gives (+inf, -inf).

        The box is tight under any transform for meshes, built-in shapes and others that have `support_along`. For other
        shapes it encloses the transformed corners of their own box. An intersection or a clipped hittable has the
        overlap of its operands' boxes, cut by the planes among them, and like a difference it may not fill its box.
        """
        return bounds_from(support_of(self._bounding_leaves(), BOX_DIRECTIONS, finite_only=False))

    def translated(self, offset: Any) -> "Instance":
        """Returns it moved by `offset`."""
        return self.transformed(transform.translation(offset))

    def rotated(self, axis: Any, degrees: float) -> "Instance":
        """Returns it rotated about an axis through the origin, anticlockwise when the axis points at the viewer."""
        return self.transformed(transform.rotation(axis, degrees))

    def scaled(self, factor: Any) -> "Instance":
        """Returns it scaled about the origin by one factor, or by one for each axis. A negative factor mirrors."""
        return self.transformed(transform.scaling(factor))

    def transformed(self, matrix: Any) -> "Instance":
        """Returns it under an invertible affine matrix, 4x4, 3x4 or 3x3, that multiplies column vectors.

        A matrix counts as singular when it squashes one direction 10^12 times more than another, whatever its overall
        scale. A mirroring transform keeps the outside of a solid outside.
        """
        return self._instance(transform=matrix)

    def fitted(self, size: Any = 1.0, center: Any = (0.0, 0.0, 0.0)) -> "Instance":
        """Returns it scaled evenly and moved, to just fit a box about `center`. Unbounded shapes are not measured.

        `size` is the side of a cube, or the three sides of a box.
        """
        sides = transform.three_or_one("fitted", "size", size)
        center = argument("fitted", "center", Kind.POINT, center)
        if min(sides) <= 0:
            raise InvalidValueError(f"fitted: size must be above 0, not {brief(size)}")
        low, high = bounds_from(self._finite_support(BOX_DIRECTIONS))
        factors = [side / extent for side, extent in zip(sides, high - low, strict=True) if extent > 0]
        if not factors:
            raise InvalidValueError(f"fitted: this {type(self).__name__} is empty, unbounded or a mere point")
        to_origin = transform.translation(-0.5 * (low + high))
        return self.transformed(transform.translation(center) @ transform.scaling(min(factors)) @ to_origin)

    def moving(self, to: Any) -> "Hittable":
        """Returns it in motion, which blurs an image and gives the flow pass.

        to: the offset or the 4x4 matrix that moves it from where it is at time 0 to where it is at time 1; or a list of
            the matrices that place it at even times from 0 to 1. From each to the next it turns the short way.

        Between two poses it moves as a screw does, turning evenly about one fixed line and sliding along it. An array
        of shapes moves as a whole. Passes, ray queries, `bounds` and the automatic camera see it at time 0.

        Area lights are chosen by their place and power at time 0, so one that goes far, or is dark then, gives more
        noise. Photons are sorted into 24 spans of the shutter, and more as samples grow, so a fast caustic is slightly
        too blurred.
        """
        return self._composites.moving(self, to)

    def clipped(self, point: Any, normal: Any) -> "Hittable":
        """Returns it without the side of a plane that `normal` points to.

        Each solid that the plane cuts gets a cap of its own material. What has no inside is just cut.

        A cap has its solid's `shape` and `primitive`, the plane's normal, and uv (0, 0). Where solids overlap, any one
        of them gives the cap, so to show a core inside a shell, subtract it from the shell. Calls can be chained, at a
        cost in proportion to their number.
        """
        return self._composites.clipped(self, point, normal)

    def named(self, name: str) -> "Hittable":
        """Returns it under a name. All that is in it then counts as one object."""
        return self._instance(name=name)

    def with_material(self, material: Material) -> "Hittable":
        """Returns it with one material in place of all those in it."""
        return self._instance(material=given_material(material), override=True)

    def __or__(self, other: "Hittable") -> "Union":
        return self._composites.union._of_pair(self, other) if isinstance(other, Hittable) else NotImplemented

    def __and__(self, other: "Hittable") -> "Intersection":
        return self._composites.intersection._of_pair(self, other) if isinstance(other, Hittable) else NotImplemented

    def __sub__(self, other: "Hittable") -> "Difference":
        return self._composites.difference._of_pair(self, other) if isinstance(other, Hittable) else NotImplemented

    def __repr__(self) -> str:
        lines = list(itertools.islice(_tree_lines(self, ""), _MAX_LINES + 1))
        return "\n".join(lines if len(lines) <= _MAX_LINES else [*lines[:_MAX_LINES], "..."])

    @abstractmethod
    def _hit(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:
        """Implements `hit` for a ray that is known to be traceable."""

    @abstractmethod
    def _intervals(self, ray: Ray, start: float) -> Intervals:
        """Returns the intervals in which a traceable ray is inside it, from `start` on. It must be a solid."""

    @abstractmethod
    def _interior_at(self, point: Vec3) -> Interior | None:
        """Returns one of its solid shapes or meshes that contains the point, or None."""

    @abstractmethod
    def _leaves(self, matrix: Matrix) -> Iterator[tuple[Leaf, Matrix]]:
        """Yields each shape and mesh in it with its object-to-world transform, given this node's."""

    @abstractmethod
    def _describe(self) -> str:
        """Returns its own line of the repr, without its children."""

    def _bounding_leaves(self) -> list[Placed]:
        """Returns leaves that fill the same space as `_leaves`. Each instance of a large, repeated part is one."""
        return list(self._leaves(IDENTITY))

    def _solid_complaint(self) -> str | None:
        """Returns why this node, apart from its children, cannot be a CSG operand, or None if it can."""
        return None

    def _children(self) -> Sequence["Hittable"]:
        return ()

    def _placed_child(self) -> tuple["Hittable", Matrix] | None:
        """Returns what it only places, moves or clips, with the transform to this one's frame at time 0; or None."""
        return None

    def _with_descendants(self, not_within: tuple[type, ...] = ()) -> Iterator["Hittable"]:
        """Yields itself and its descendants, each once, depth first. A script may nest too deeply for recursion.

        It does not look inside the descendants of the classes `not_within`.
        """
        pending, seen = [self], set()
        while pending:
            if id(node := pending.pop()) not in seen:
                seen.add(id(node))
                yield node
                if node is self or not isinstance(node, not_within):
                    pending.extend(reversed(node._children()))

    def _contains(self, point: Any) -> bool:
        """Whether the point is in one of its solids, in plain Python."""
        point = Vec3(*map(float, point))
        return all(map(math.isfinite, point)) and self._interior_at(point) is not None

    def _finite_support(self, directions: Sequence[Vec3]) -> list[float]:
        """Returns the support of the bounded parts along each direction, or -inf if there are none."""
        return support_of(self._bounding_leaves(), directions, finite_only=True)

    def _instance(self, **arguments: Any) -> "Instance":
        return self._composites.instance(self, **arguments)


def _tree_lines(node: Hittable, indent: str) -> Iterator[str]:
    """Yields a line for each hittable, indented under its parent. Long groups are cut short."""
    yield indent + node._describe()
    children = node._children()
    shown = children if len(children) <= _MAX_CHILDREN else children[: _MAX_CHILDREN - 2]
    for child in shown:
        yield from _tree_lines(child, indent + "  ")
    if len(shown) < len(children):
        yield f"{indent}  ... and {len(children) - len(shown):,} more"


def is_traceable(ray: Ray) -> bool:
    """Whether the ray is finite and has a direction."""
    return all(map(math.isfinite, ray.origin)) and 0 < math.hypot(*ray.direction) < math.inf


def given_material(material: Material | None) -> Material:
    """Validates the argument of `with_material`, where None would silently do nothing."""
    if material is None:
        raise InvalidValueError("with_material: material must be a Material, not None")
    return material


def checked_hittable(owner: str, role: str, value: Any) -> Hittable:
    """Returns `value`, or raises if it is not a hittable."""
    if isinstance(value, Hittable):
        return value
    hint = ""
    if isinstance(getattr(value, "world", None), Hittable):
        hint = "; for what is in a scene, use its .world"
    elif isinstance(value, (list, tuple)):
        hint = "; Group(...) makes one hittable of many"
    elif isinstance(value, Light):
        hint = "; a light goes in Scene(world, lights=...)"
    raise InvalidValueError(f"{owner}: {role} must be a hittable, not {brief(value)}{hint}")
