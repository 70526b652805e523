"""The base of shapes."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from hittable.errors import InvalidValueError
from hittable.fields.cached_property import cached_property
from hittable.fields.constructors import UNDER_CONSTRUCTION
from hittable.fields.field import Field
from hittable.fields.kinds import Kind
from hittable.fields.methods import is_outdated, provides
from hittable.fields.plugin import Plugin
from hittable.fields.staleness import forget_reassigned, watch
from hittable.fields.wording import brief, place_of
from hittable.geometry.coincidence import narrowed, shown
from hittable.geometry.hittable import Hittable, given_material
from hittable.geometry.intervals import Boundary, Interior, Intervals, intervals_between, t_error_of, union_of
from hittable.geometry.keywords import checked_material, checked_name
from hittable.geometry.missing_rows import holds_nan, without_nan
from hittable.geometry.support import BOX_DIRECTIONS, EMPTY, Bounds, Leaf, bounds_from, box_support
from hittable.geometry.surface import surface_hit
from hittable.geometry.transform import Matrix
from hittable.kernel import Hit, Ray, Vec3, length
from hittable.kernel.vec3 import as_vec3
from hittable.materials.material import Material

_SURFACE = "intersect", "distance_at", "hit"
"""The methods that say where a surface is. The second is `Implicit`'s."""


class Shape(Hittable, Plugin):
    """A surface that is given by methods. A subclass annotates its fields, and defines `bounds`, `intersect` and
    `normal_at`.

    The methods are written for one shape and one ray, in the shape's own coordinates. Given arrays of N rows, one
    object stands for N shapes. Every shape takes, by keyword, `name` and either `material` or `color`, which stands
    for `material=Lambertian(color)`.

    Optional methods:
    uv_at(point) -> (u, v), and tangent_at(point) -> the direction of growing u.
    shading_normal_at(point) -> a smoother unit outward normal, for shading.
    vertex_color_at(point) -> the linear colour that `VertexColor` gives, and that shows without a material.
    contains(point) -> bool, which marks a solid.
    nearest_point(point) -> the point of the surface that is nearest, from inside too, for `RayCaster.nearest`.
    area(), and sample(u) -> a point chosen uniformly by area. They let the shape be sampled as an area light.
    sample_toward(origin, u) -> (point, pdf), and pdf_toward(origin, point), both per solid angle at `origin`. They
        give less noise near an area light.
    support_along(direction) -> the greatest dot product of `direction` with a point of the shape. It keeps `bounds`
        tight under rotation. It runs as plain Python; in the array form it returns one for each row.
    why_not_solid() -> None, or a phrase such as "is flat" if these fields leave it without an inside, which CSG then
        refuses. It runs as plain Python; in the array form it answers for all rows.

    Of these, a subclass that overrides `intersect` inherits only `uv_at`, `tangent_at` and `vertex_color_at`.

    A class whose `intersect` is less exact than a sphere's sets `intersection_error_scale` to how many times less.
    Rays then leave its surface from that much farther off, which prevents self-intersection.

    A subclass that overrides `bounds` does not inherit `support_along`, and one that overrides `sample_toward` does not
    inherit `pdf_toward`. To keep a method that is still right, name it in the subclass: `contains =
    ht.Sphere.contains`.
    """

    _has_array_form = True
    _keywords = ("material", "color", "name")
    _own_material: Material | None = None
    """The material that its constructor's other arguments gave it, if they did."""
    _row_numbers: NDArray[np.intp] | None = None
    """If rows with NaN were left out, the number that each of the rest was given with."""
    _given_rows: int | None = None
    _defines_hit: ClassVar[bool] = False
    _signatures: ClassVar = {
        "intersect": "ray, t_min, t_max",
        **dict.fromkeys(("normal_at", "uv_at", "tangent_at", "contains", "distance_at"), "point"),
        **dict.fromkeys(("shading_normal_at", "vertex_color_at", "nearest_point"), "point"),
        "area": "",
        "sample": "u",
        "sample_toward": "origin, u",
        "pdf_toward": "origin, point",
    }
    _must_match: ClassVar = {
        **dict.fromkeys(("contains", "why_not_solid", "nearest_point", "area", "sample", "sample_toward"), _SURFACE),
        "shading_normal_at": (*_SURFACE, "normal_at"),
        "pdf_toward": (*_SURFACE, "sample_toward"),
        "support_along": (*_SURFACE, "bounds"),
    }

    intersection_error_scale: ClassVar[float] = 1.0

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.hit is not Hittable.hit and not cls._defines_hit:
            raise InvalidValueError(
                f"{cls.__name__} overrides hit, which compiled code would not see; subclass ht.Hittable in place of "
                "a Shape, or define intersect(self, ray, t_min, t_max) and normal_at(self, point) instead"
            )
        if provides(cls, "bounds") and not hasattr(cls.bounds, "_covers_rows"):
            cls.bounds = _covering_rows(cls.bounds)  # type: ignore[method-assign, assignment]

    def __init__(
        self, *args: Any, material: Material | None = None, color: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        keywords, names = {"material": material, "color": color, "name": name}, self._positional_names
        if args and not keywords.keys().isdisjoint(names[: len(args)]):  # the class has annotated a keyword
            kwargs = dict(zip(names, args, strict=False), **kwargs)
            keywords |= {key: kwargs.pop(key) for key in keywords if key in kwargs}
            args = args[len(names) :]
        try:
            super().__init__(*args, **kwargs)
            has_nan = self._rows is not None and holds_nan(keywords["color"])
        except InvalidValueError:
            if not (has_nan := self._has_array_form and any(map(holds_nan, (*args, *kwargs.values())))):
                raise
        if has_nan:
            kwargs = dict(zip(names, args, strict=False), **kwargs)
            kwargs, keywords["color"], numbers = without_nan(type(self), kwargs, keywords["color"])
            vars(self).pop("_rows", None)
            super().__init__(**kwargs)
            vars(self).update(numbers)
        if UNDER_CONSTRUCTION in self.__dict__:
            self.__dict__.update({key: value for key, value in keywords.items() if value is not None})
        elif "color" in names:  # so its methods may read it
            given = getattr(type(self), "color", None) if keywords["color"] is None else keywords["color"]
            self.__dict__["color"] = given
            self._infer_fields()
            self._set_keywords(**keywords | {"color": given if keywords["material"] is None else None})
            self.__dict__["_own_material"] = self.material if keywords["material"] is None else None
        else:
            self._set_keywords(**keywords)

    def _finish(self, keywords: dict[str, Any], arguments: dict[str, Any]) -> None:
        values = self.__dict__
        if "color" in keywords:
            values.pop("material", None)
        super()._finish(keywords, arguments)
        material, color = values.get("material"), values.get("color")
        has_own = material is not None or any(field.kind is Kind.KEYWORD for field in self._all_fields)
        self._set_keywords(material, None if has_own and "color" not in keywords else color, values.get("name"))
        given = keywords | arguments | next((x for x in arguments.values() if type(x) is dict), {})  # `**kwargs`
        if given.get("material") is None and (given.get("color") is None or "color" in arguments):
            values["_own_material"] = self.material

    def _inferences(self) -> dict[str, Any]:
        own = {
            name: vars(self)[name] for name in ("_own_material", "_row_numbers", "_given_rows") if name in vars(self)
        }
        return super()._inferences() | own

    @property
    def _traced(self) -> "Shape":
        """The shape whose methods the renderer compiles, which usually is itself."""
        return self

    @property
    def _has_vertex_colors(self) -> bool:
        return hasattr(self._traced, "vertex_color_at")

    def _number(self, row: int) -> int:
        return row if self._row_numbers is None else int(self._row_numbers[row])

    def _infer_fields(self, *more: Field) -> None:
        super()._infer_fields(*more, *[Field("color", Kind.ANY)] * ("color" in self.__dict__))  # methods may read it
        are_materials = [isinstance(self.__dict__[field.name], Material) for field in self._all_fields]
        fields = zip(self._all_fields, are_materials, strict=True)
        self.__dict__["_all_fields"] = tuple(replace(x, kind=Kind.KEYWORD) if is_one else x for x, is_one in fields)

    @abstractmethod
    def bounds(self) -> Bounds:
        """The lowest and highest corners of a box around the shape. They may be infinite.

        It is written for one shape. Called on the array form, it gives the box around all rows.
        """

    @abstractmethod
    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        """The nearest t past `t_min` at which the ray crosses the surface, or `math.inf`.

        The direction has length 1. A t at or past `t_max` is ignored, so there is no need to look that far. Passing a
        returned t back as `t_min` must give the next crossing.
        """

    @abstractmethod
    def normal_at(self, point: Vec3) -> Vec3:
        """The unit outward normal at a point of the surface."""

    def named(self, name: str) -> Self:
        return self._replace(name=name)

    def with_material(self, material: Material) -> Self:
        return self._replace(material=given_material(material))

    def _set_keywords(self, material: Any, color: Any, name: Any) -> None:
        owner = type(self).__name__
        if material is None and color is None:
            material = self._implied_material() if self._extent[0] else type(self).material
        self.__dict__["material"] = checked_material(owner, material, color, self._given_rows or self._rows)
        self.__dict__["name"] = checked_name(owner, name)

    def _materials_within(self) -> list[Material]:
        """Lists the materials that it keeps under names of its own, or else those of the shapes that it holds."""
        own = [self.__dict__[field.name] for field in self._all_fields if field.kind is Kind.KEYWORD]
        return own or [part.material for part in self._held() if isinstance(part, Shape) and part.material is not None]

    def _implied_material(self) -> Material | None:
        found = self._materials_within()
        if not all(_are_alike(found[0], other) for other in found):
            raise InvalidValueError(
                f"{type(self).__name__} holds several materials, but a shape takes one; give it material=, blend them "
                "with ht.Mix, or put a shape for each in an ht.Group"
            )
        return found[0] if found else None

    def _replace(self, **changes: Any) -> Self:
        color = changes.pop("color", None)
        material = changes.pop("material", self.material if color is None else None)
        name = changes.pop("name", self.name)
        copy = super()._replace(**changes)
        copy._set_keywords(material, color, name)
        return copy

    def _row(self, index: int) -> Self:
        single = super()._row(index)
        if single is not self:
            single.__dict__.update(material=self.material and self.material._row(self._number(index)), name=self.name)
        return single

    def _describe(self) -> str:
        return Plugin._describe(self)

    def _leaves(self, matrix: Matrix) -> Iterator[tuple[Leaf, Matrix]]:
        yield self, matrix

    def _support(self, direction: Vec3) -> float:
        if provides(type(self), "support_along"):
            return float(np.max(self.support_along(direction)))  # type: ignore[attr-defined]
        boxes = row_boxes(self)
        return float(box_support(boxes[:, :3], boxes[:, 3:], direction).max())

    @cached_property
    def _overall_bounds(self) -> Bounds:
        """The box around all rows. It is kept, since each instance of the shape asks for it."""
        watch(self, "_overall_bounds")
        if self._rows == 0:
            return EMPTY
        if provides(type(self), "support_along"):
            return bounds_from([self._support(direction) for direction in BOX_DIRECTIONS])
        boxes = row_boxes(self)
        return Vec3(*boxes[:, :3].min(axis=0).tolist()), Vec3(*boxes[:, 3:].max(axis=0).tolist())

    def _solid_complaint(self) -> str | None:
        if self._rows == 0:
            return None
        if is_outdated(type(self), "contains"):
            return "has no inside: its class overrides intersect, so it must define its own contains(self, point) too"
        if not provides(type(self), "contains"):
            return "has no inside: its class does not define contains(self, point)"
        return self.why_not_solid() if provides(type(self), "why_not_solid") else None  # type: ignore[attr-defined]

    def _singles(self) -> Iterator[tuple[int, Any]]:
        forget_reassigned(type(self))
        for row in range(1 if self._rows is None else self._rows):
            yield row, self._row(row)

    def _hit(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:
        found = []
        for row, single in self._singles():
            t = _next_crossing(single, ray, t_min, t_max)
            if t < t_max:
                found.append((row, single, t))
                t_max = narrowed(t_max, t)
        return shown(ray, [self._hit_at(row, single, ray, t) for row, single, t in reversed(found) if t <= t_max])

    def _intervals(self, ray: Ray, start: float) -> Intervals:
        rows = []
        for row, single in self._singles():
            low, high = single.bounds()
            sides = [abs(side) for side in (*low, *high) if math.isfinite(side)]
            crossings, t = [], start
            while (t := _next_crossing(single, ray, t, math.inf)) < math.inf:
                hit = self._hit_at(row, single, ray, t)
                crossings.append(Boundary(hit, t_error_of(ray, t, hit.geometric_normal, max(sides, default=0.0))))
            rows.append(intervals_between(crossings, single.contains, ray, start, bounded=len(sides) == 6))
        return union_of(rows)

    def _interior_at(self, point: Vec3) -> Interior | None:
        if provides(type(self), "contains"):
            for row, single in self._singles():
                if single.contains(point) and not single._solid_complaint():
                    return Interior(self, single.material, self._number(row), point)
        return None

    def _hit_at(self, row: int, single: Any, ray: Ray, t: float) -> Hit:
        point = ray.at(t)
        u, v = single.uv_at(point) if provides(type(self), "uv_at") else (0.0, 0.0)
        return surface_hit(
            ray,
            t,
            Vec3(*single.normal_at(point)),
            tangent=Vec3(*single.tangent_at(point)) if provides(type(self), "tangent_at") else None,
            uv=(u, v),
            uv2=(u, v),
            shape=self,
            material=single.material,
            shading=Vec3(*single.shading_normal_at(point)) if provides(type(self), "shading_normal_at") else None,
            color=as_vec3(single.vertex_color_at(point) if provides(type(self), "vertex_color_at") else 1.0),
            primitive=self._number(row),
        )


def _are_alike(a: Any, b: Any) -> bool:
    """Whether two materials are the same but for identity, as those that two equal `color=` make are."""
    if a is b or not (isinstance(a, Plugin) and type(a) is type(b)):
        return a is b or (isinstance(a, tuple | float | int | str) and type(a) is type(b) and repr(a) == repr(b))
    return all(_are_alike(getattr(a, field.name), getattr(b, field.name, None)) for field in a._all_fields)


def single_hit(shape: Any, ray: Ray, t_min: float = 0.0, t_max: float = math.inf) -> Hit | None:
    """Stands for `Hittable.hit` in compiled code, where another shape holds this one."""
    scale = length(ray.direction)
    t = shape.intersect(Ray(ray.origin, ray.direction * (1.0 / scale)), t_min * scale, t_max * scale) / scale
    if t <= t_min or t >= t_max:
        return None
    point = ray.at(t)
    hit = Hit.at(ray, t, shape.normal_at(point), shape.uv_at(point) if provides(type(shape), "uv_at") else (0.0, 0.0))
    return replace(hit, tangent=shape.tangent_at(point)) if provides(type(shape), "tangent_at") else hit


def _next_crossing(shape: Shape, ray: Ray, t_min: float, t_max: float) -> float:
    """Calls `intersect` for a ray whose direction has any length."""
    scale = math.hypot(*ray.direction)
    unit_ray = Ray(ray.origin, ray.direction / scale)
    start, end = t_min * scale, math.nextafter(t_max * scale, math.inf)
    while start < (distance := shape.intersect(unit_ray, start, end)) < math.inf:
        if distance / scale > t_min:
            return distance / scale
        start = distance  # scaling rounded t_min to just short of the crossing that it came from
    return math.inf


def _covering_rows(method: Callable[[Any], Bounds]) -> Callable[[Any], Bounds]:
    """Lets a `bounds` that is written for one shape answer for the array form too."""

    @functools.wraps(method)
    def bounds(self: Shape) -> Bounds:
        if self._rows is not None:
            forget_reassigned(type(self))
            return self._overall_bounds
        return _corners(method, self)

    bounds._covers_rows = True  # type: ignore[attr-defined]
    return bounds


def _corners(method: Callable[[Any], Any], shape: Shape) -> Bounds:
    """Calls a class's `bounds`, and returns its answer as two Vec3s."""
    corners = method(shape)
    try:
        low, high = corners
        return (low, high) if type(low) is type(high) is Vec3 else Ray(low, high)[:]
    except (TypeError, ValueError):
        raise InvalidValueError(
            f"{type(shape).__name__}.bounds must return two Vec3s, the lowest and the highest corner, not "
            f"{brief(corners)}\n  {place_of(method)}"
        ) from None


def compiled_corners(method: Callable[[Any], Any], shape: Shape) -> Bounds:
    low, high = method(shape)
    return as_vec3(low), as_vec3(high)


_corners.compiled_as = f"{__name__}:compiled_corners"  # type: ignore[attr-defined]


def row_boxes(shape: Shape) -> NDArray[np.float64]:
    """Each row's lowest and highest corners, of shape (N, 6)."""
    if shape._rows is None:
        return np.array(shape.bounds(), dtype=np.float64).reshape(1, 6)
    from hittable.compiler.objects.batch import Batch  # LLVM is slow to import, and most uses of a shape do without it

    return np.asarray(Batch.of([shape]).evaluate("bounds"), dtype=np.float64)
