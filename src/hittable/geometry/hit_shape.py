"""The base of users' hittables that define `hit`, as textbooks do, in place of `intersect` and `normal_at`.

It derives `intersect` from `hit`, and calls `hit` again from close by for the normal.
"""

import functools
import math
from abc import abstractmethod
from dataclasses import replace
from types import FunctionType
from typing import Any, ClassVar

from hittable.errors import InvalidValueError
from hittable.fields.methods import is_abstract, provides
from hittable.fields.wording import brief, place_of
from hittable.geometry.shape import Shape
from hittable.geometry.support import Bounds
from hittable.geometry.surface import surface_hit
from hittable.kernel import Hit, Ray, Vec3, dot, unit
from hittable.kernel.random_numbers import has_drawn
from hittable.kernel.vec3 import as_vec3

_AXES = Vec3(0.8, 0.48, 0.36), Vec3(-0.6, 0.64, 0.48), Vec3(0.0, -0.6, 0.8)
"""An orthonormal basis that lies along no face of an axis-aligned shape."""
_REACH = 2.0**-12
_MOST_CROSSINGS = 4


class HitShape(Shape):
    """A shape whose other methods follow from its `hit`. A user's subclass of `Hittable` is made one of these."""

    _defines_hit = True
    _signatures: ClassVar = {**Shape._signatures, "hit": "ray, t_min, t_max"}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        if isinstance(cls.hit, FunctionType) and not (is_abstract(cls.hit) or hasattr(cls.hit, "_is_completed")):
            cls.hit = _completed(cls.hit)  # type: ignore[method-assign]
        super().__init_subclass__(**kwargs)
        if hasattr(cls, "bounding_box") and cls.bounds is HitShape.bounds:
            raise InvalidValueError(f"{cls.__name__}: call bounding_box `bounds`, and return the corners (low, high)")

    @abstractmethod
    def hit(self, ray: Ray, t_min: float, t_max: float) -> Hit | None:  # type: ignore[override]
        """The closest hit with `t_min < t < t_max`, as `Hit.at` makes it, or None."""

    def bounds(self) -> Bounds:
        return Vec3(-math.inf, -math.inf, -math.inf), Vec3(math.inf, math.inf, math.inf)

    def intersect(self, ray: Ray, t_min: float, t_max: float) -> float:
        hit = checked_hit(self, ray, t_min, t_max)
        if hit is not None and hit.t <= t_min:  # its test includes `t_min`, so it has found the last crossing again
            hit = checked_hit(self, ray, t_min + max(abs(t_min) * 2.0**-22, 1e-30), t_max)
        return math.inf if hit is None else hit.t

    def normal_at(self, point: Vec3) -> Vec3:
        hit = self._hit_through(point)
        return hit.normal if hit.front_face else -hit.normal

    def uv_at(self, point: Vec3) -> tuple[float, float]:
        return self._hit_through(point).uv

    def _hit_through(self, point: Vec3) -> Hit:
        """Finds the hit at a point of the surface, by whichever of three short rays meets it most squarely."""
        reach, k = _REACH * max(max(abs(point)), self._size()), 0
        best, cosine = Hit.at(Ray(point, _AXES[0]), 0.0, _AXES[0]), -1.0
        while k < 3 and cosine < 0.5:
            hit = self._hit_near(Ray(point - reach * _AXES[k], _AXES[k]), reach, reach)
            if hit is not None and abs(dot(hit.normal, _AXES[k])) > cosine:
                best, cosine = hit, abs(dot(hit.normal, _AXES[k]))
            k += 1
        return best

    def _size(self) -> float:
        low, high = self.bounds()
        size = max(abs(Vec3(*high) - low))
        return size if size < math.inf else 1.0

    def _hit_near(self, ray: Ray, t: float, reach: float) -> Hit | None:
        """Returns the crossing that is nearest to `t`, if there is one within `reach` of it."""
        nearest, t_min, t_max, left = None, t - reach, t + reach, _MOST_CROSSINGS
        while left > 0:
            hit = checked_hit(self, ray, t_min, t_max)
            if hit is None or not abs(hit.t - t) < 1.001 * reach:  # a ray marcher may stop at `t_min` itself
                break
            nearest, reach, left = hit, abs(hit.t - t), left - 1
            if reach < (t_max - t) * 2.0**-6 or hit.t >= t:
                break
            t_min = hit.t + reach * 2.0**-6
        return nearest

    def _refined(self, ray: Ray, t: float, point: Vec3, magnitude: float) -> tuple[Vec3, float, Vec3, Any, Vec3]:
        """Finds a hit again, from just in front of it, where even the textbook's formulas round well.

        Returns its point, the length of the ray that found it, the outward normal, the uv and the tangent.
        """
        back = 2.0**-10 * t + 2.0**-18 * magnitude
        probe, reach, left = Ray(point - back * ray.direction, ray.direction), back, 2
        found = point, t, -ray.direction, (0.0, 0.0), Vec3(0.0, 0.0, 0.0)  # a random hit, as in smoke, may be gone
        while left > 0:
            hit = self._hit_near(probe, reach, reach)
            if hit is not None:
                outward = hit.normal if hit.front_face else -hit.normal
                moved = abs(hit.t - reach) <= back
                found = probe.at(hit.t) if moved else point, reach, unit(outward), *self._mapping(hit)
                break
            probe, reach, left = ray, t, left - 1
        return found

    def _mapping(self: Any, hit: Hit) -> tuple[tuple[float, float], Vec3]:
        """Returns a hit's uv and tangent, from `uv_at` and `tangent_at` if the class has its own."""
        u, v = hit.uv if type(self).uv_at is HitShape.uv_at else self.uv_at(hit.point)
        return (u, v), as_vec3(self.tangent_at(hit.point) if provides(type(self), "tangent_at") else hit.tangent)

    def _clearance(self, point: Vec3, outward: Vec3, error: float, widenings: int = 10) -> float:
        """Returns how far off a ray must start, not to meet the surface again. `error` is what a sphere needs.

        It widens a gap until `hit` measures it about right. A ray marcher has a tolerance of its own, and a shape with
        no bounds may have coordinates of any size.
        """
        gap, left = 0.5 * error, widenings
        away = unit(outward + 0.01 * _AXES[0])  # not along an axis, where a slab test divides by zero
        while left > 0:
            hit = checked_hit(self, Ray(point + gap * away, -away), 0.0, 2.0 * gap)
            if has_drawn():  # as smoke does, which has no surface to clear
                break
            if hit is not None and abs(hit.t - gap) < 0.5 * gap:
                return 4.0 * gap
            gap, left = 4.0 * gap, left - 1
        return error

    def _hit_at(self, row: int, single: Any, ray: Ray, t: float) -> Hit:
        scale = math.hypot(*ray.direction)
        found = single._hit_near(Ray(ray.origin, ray.direction / scale), t * scale, abs(t) * scale * 2.0**-20)
        widenings = 20 if found else 0  # a random hit, as in smoke, is not found again
        found = found or Hit.at(ray, t, -ray.direction)
        outward, (uv, tangent) = as_vec3(found.normal) * (1.0 if found.front_face else -1.0), single._mapping(found)
        error = single._clearance(ray.at(t), outward, 2.0**-44 * (max(abs(ray.at(t))) + abs(t) * scale), widenings)
        identity = {"shape": self, "material": single.material, "primitive": row, "_error": error}
        return surface_hit(ray, t, outward, tangent=tangent, uv=uv, uv2=uv, **identity)


def _completed(method: Any) -> Any:
    """Makes a class's `hit` behave as every hittable's: the limits are optional, and the hit knows its shape."""
    needs_limits = method.__code__.co_argcount - len(method.__defaults__ or ()) == 4

    @functools.wraps(method)
    def hit(self: Shape, *arguments: Any, **keywords: Any) -> Any:
        limits = (0.0, math.inf)[len(arguments) - 1 :] if needs_limits and not keywords else ()
        return _on_shape(method(self, *arguments, *limits, **keywords), self)

    hit._is_completed = True  # type: ignore[attr-defined]
    return hit


def _on_shape(hit: Any, shape: Shape) -> Any:
    if not isinstance(hit, Hit):
        return hit
    return replace(hit, shape=shape, material=shape.material if hit.material is None else hit.material)


def unchanged(hit: Any, _: Shape) -> Any:
    return hit


_on_shape.compiled_as = f"{__name__}:unchanged"  # type: ignore[attr-defined]


def checked_hit(shape: Any, ray: Ray, t_min: float, t_max: float) -> Hit | None:
    """Calls a shape's own `hit`, and checks what it returns. The compiler has its own version of this."""
    hit = shape.hit(ray, t_min, t_max)
    if hit is None or (isinstance(hit, Hit) and any(hit.material is x for x in _materials_in(shape))):
        return hit
    fault = f"must return ht.Hit.at(ray, t, outward_normal) or None, not {brief(hit)}"
    fault = "gives its hit a material that is not the hittable's own" if isinstance(hit, Hit) else fault
    raise InvalidValueError(f"{type(shape).__name__}.hit {fault}\n  {place_of(type(shape).hit)}")


def _materials_in(shape: Shape) -> list[Any]:
    inner = [material for part in shape._held() if isinstance(part, Shape) for material in _materials_in(part)]
    return [None, shape.material, *shape._materials_within(), *inner]


checked_hit.compiled_as = "hittable.compiler.objects.methods:own_hit"  # type: ignore[attr-defined]
