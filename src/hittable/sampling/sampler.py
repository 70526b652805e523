"""The sampler. A random number is a function of the seed, the pixel, the sample and the dimension, and nothing else.

It gives four stratified numbers at a time. One set chooses a BSDF's direction, its lobe and Russian roulette, and
another a light and the point on it. A ray's time is the third number of the pixel's set.
"""

from typing import Any, NamedTuple

from hittable.compiler.codegen.emitter import Unsupported
from hittable.compiler.codegen.structures import staged
from hittable.kernel import Vec3, clamp
from hittable.kernel.sampling import ALMOST_ONE
from hittable.sampling import sobol

DIMENSIONS = ("pixel", "lens", "bsdf", "light", "alpha")
"""What the shared stages draw at each vertex of a path. An integrator appends its own."""

_HASHES = 5
"""The hashes that one dimension may use."""


class Sampler(NamedTuple):
    """The random numbers of one path vertex. Asking twice for a dimension gives the same numbers.

    If `light_u` is given, its z chooses the light, and its x and y the point on it.
    """

    key: Any
    order: Any
    dimensions: tuple[str, ...]
    light_u: Vec3 | None = None

    def get_1d(self, dimension: str) -> Any:
        return sobol.sample_1d(self.key, self.order, _first_hash(self.dimensions, dimension))

    def get_3d(self, dimension: str) -> Vec3:
        """Return three numbers that are stratified together. The x and y are the best pair."""
        u = sobol.sample_3d(self.key, self.order, _first_hash(self.dimensions, dimension))
        if self.light_u is not None and dimension == "light":
            return clamp(Vec3(self.light_u.x, self.light_u.y, u.z), 0.0, ALMOST_ONE)
        return u

    def get_fourth(self, dimension: str) -> Any:
        """Return a number that is stratified together with those three, for a choice that goes with them."""
        if self.light_u is not None and dimension == "light":
            return clamp(self.light_u.z, 0.0, ALMOST_ONE)
        return sobol.sample_axis(self.key, self.order, _first_hash(self.dimensions, dimension), 3)

    def next_key(self) -> Any:
        """Return the key of the path's next vertex. Dimensions are reserved eight at a time."""
        return sobol.advanced(self.key, _HASHES * 8 * -(-len(self.dimensions) // 8))


@staged
def _first_hash(dimensions: tuple[str, ...], name: str) -> int:
    if name not in dimensions:
        raise Unsupported(f"the integrator does not declare the sampler dimension {name!r}")
    return _HASHES * dimensions.index(name)
