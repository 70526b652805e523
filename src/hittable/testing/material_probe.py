"""Calling a material's compiled methods at one hit. Directions have z along the normal and x along the tangent."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hittable.compiler.objects.methods import NUMBER, TRIPLE, has, invoke
from hittable.fields.methods import provides
from hittable.kernel import Hit, Ray, Scatter, Vec3, cross, unit
from hittable.materials.lobes import Frame
from hittable.materials.material import Material
from hittable.testing.compiled import Compiled
from hittable.testing.directions import Array

# Tilted, so that a material which takes some axis for the normal is found out.
_NORMAL = unit((0.3, 0.8, -0.52))
_TANGENT = unit(cross(_NORMAL, (0.6, -0.1, 0.7)))
_FRAME = Frame(_TANGENT, cross(_NORMAL, _TANGENT), _NORMAL)
_POINT = Vec3(0.31, 0.47, 0.23)
_UV = 0.37, 0.61
_SCATTER = Scatter(TRIPLE, TRIPLE)


class View(NamedTuple):
    """The direction `wo` toward the viewer, as polar angle and azimuth in degrees, and the face that it sees."""

    polar: float
    azimuth: float = 0.0
    front: bool = True

    @property
    def direction(self) -> Vec3:
        polar, azimuth = math.radians(self.polar), math.radians(self.azimuth)
        return Vec3(math.sin(polar) * math.cos(azimuth), math.sin(polar) * math.sin(azimuth), math.cos(polar))

    def __str__(self) -> str:
        return f"seen from the {'front' if self.front else 'back'}, {self.polar:.8g} degrees from the normal"


class Samples(NamedTuple):
    """Results of `scatter`. The last axis runs over the samples."""

    direction: Array
    attenuation: Array
    pdf: Array
    eta: Array


class MaterialProbe:
    def __init__(self, material: Material, outside_ior: float = 1.0) -> None:
        self.material = material
        self.evaluates = provides(type(material._lowered()), "evaluate")
        self._outside_ior = outside_ior
        self._compiled: dict[Any, Compiled] = {}

    def fail(self, view: View, problem: str) -> AssertionError:
        return AssertionError(f"{self.material!r}, {view}: {problem}")

    def scatter(self, view: View, u: ArrayLike) -> Samples:
        """Sample the BSDF for random numbers `u` of shape (3, N)."""
        rows = self._run(_scatter, view, u)
        return Samples(rows[:3], rows[3:6], rows[6], rows[7])

    def evaluate(self, view: View, directions: ArrayLike) -> tuple[Array, Array]:
        """Evaluate the BSDF for directions of shape (3, N). Returns values of that shape, and pdfs."""
        rows = self._run(_evaluate, view, directions)
        return rows[:3], rows[3]

    def others(self, view: View) -> dict[str, Array]:
        """Return the colours that the deterministic methods give, with zeros for those that the material lacks."""
        rows = self._run(_others, view, np.zeros((3, 1)))[:, 0]
        return {"emitted": rows[:3], "albedo_at": rows[3:6], "specular": rows[6:].reshape(2, 3)}

    def faults(self) -> list[str]:
        """Return the messages of the run-time checks that have failed so far."""
        return sorted({message for each in self._compiled.values() for message in each.status.faults()})

    def _run(self, body: Any, view: View, vectors: ArrayLike) -> Array:
        if body not in self._compiled:
            self._compiled[body] = Compiled(self.material, body, 8)
        return self._compiled[body]([*view.direction, view.front, self._outside_ior, *np.asarray(vectors)])


def _ray_and_hit(x: float, y: float, z: float, front: float, outside_ior: float) -> tuple[Ray, Hit]:
    back = _FRAME.world(Vec3(x, y, z))
    return Ray(_POINT + back, -back), Hit(
        t=1.0,
        point=_POINT,
        local_point=_POINT,
        normal=_NORMAL,
        geometric_normal=_NORMAL,
        tangent=_FRAME.x,
        bitangent=_FRAME.y,
        front_face=front > 0.0,
        uv=_UV,
        uv2=_UV,
        outside_ior=outside_ior,
    )


def _scatter(make: Any, *numbers: float) -> Any:
    ray, hit = _ray_and_hit(*numbers[:5])
    direction, attenuation, pdf, eta = invoke(make(hit), "scatter", _SCATTER, ray, hit, Vec3(*numbers[5:]))
    return _FRAME.local(direction), attenuation, pdf, eta


def _evaluate(make: Any, *numbers: float) -> Any:
    ray, hit = _ray_and_hit(*numbers[:5])
    return invoke(make(hit), "evaluate", (TRIPLE, NUMBER), ray, hit, _FRAME.world(Vec3(*numbers[5:])))


def _others(make: Any, *numbers: float) -> Any:
    ray, hit = _ray_and_hit(*numbers[:5])
    material = make(hit)
    albedo, reflected, refracted = TRIPLE, _SCATTER, _SCATTER
    if has(material, "albedo_at"):
        albedo = invoke(material, "albedo_at", TRIPLE, ray, hit)
    if has(material, "specular"):
        reflected, refracted = invoke(material, "specular", (_SCATTER, _SCATTER), ray, hit)
    return invoke(material, "emitted", TRIPLE, ray, hit), albedo, reflected.attenuation, refracted.attenuation
