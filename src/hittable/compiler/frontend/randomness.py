"""The functions of `random` and `numpy.random` that compiled code may call, written with the path's random numbers."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hittable.compiler.codegen.emitter import Unsupported
from hittable.compiler.codegen.structures import staged
from hittable.compiler.frontend.arrays import boxed
from hittable.compiler.intrinsics.random_sources import draw


def library_of(value: Any) -> str | None:
    """Return "random" or "numpy.random" for one of their generators, and None for anything else."""
    module = type(value).__module__
    return "random" if module == "random" else "numpy.random" if module.startswith("numpy.random") else None


def replacement(generator: Any, name: str) -> Callable[..., Any]:
    """Return the function that stands for a generator's method. The modules' own functions are such methods."""
    functions = _PYTHON if library_of(generator) == "random" else _NUMPY
    if name not in functions:
        raise Unsupported(f"{library_of(generator)}.{name}() cannot be compiled; use {', '.join(functions)}")
    return functions[name]


def _random() -> Any:
    return draw()


def _uniform(a: Any, b: Any) -> Any:
    return a + (b - a) * draw()


def _gauss(mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    radius = math.sqrt(-2.0 * math.log(1.0 - draw()))  # the Box-Muller transform
    return mu + sigma * radius * math.cos(math.tau * draw())


def _expovariate(lambd: float = 1.0) -> float:
    return -math.log(1.0 - draw()) / lambd


def _randrange(start: int, stop: int | None = None) -> int:
    low, high = (0, start) if stop is None else (start, stop)
    return low + min(int(draw() * (high - low)), high - low - 1)


def _randint(a: int, b: int) -> int:
    return _randrange(a, b + 1)


def _choice(seq: Any) -> Any:
    return seq[_randrange(len(seq))]


def _choices(population: Any, weights: Any = None, *, k: int = 1) -> list[Any]:
    return [_choice(population) if weights is None else population[_weighted(weights)] for _ in range(k)]


def _weighted(weights: Any) -> int:
    left, index = draw() * sum(weights), 0
    for weight in tuple(weights)[:-1]:
        left -= weight
        index += left >= 0.0
    return index


def _filled(size: Any, function: Callable[[], Any], *parameters: Any) -> Any:
    """Draw an array of a size, or else one number for each that the distribution's parameters broadcast to."""
    shape = _shape_of(size, parameters)
    return np.array([function() for _ in np.ndindex(*shape)]).reshape(shape) if shape else function()


@staged
def _shape_of(size: Any, parameters: tuple[Any, ...]) -> tuple[int, ...]:
    return np.broadcast_shapes(*[boxed(x).shape for x in parameters] if size is None else [size])


def _numpy_random(size: Any = None) -> Any:
    return _filled(size, _random)


def _numpy_uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    return np.add(low, np.subtract(high, low) * _filled(size, _random, low, high))


def _numpy_normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return np.add(loc, np.multiply(scale, _filled(size, _gauss, loc, scale)))


def _numpy_standard_normal(size: Any = None) -> Any:
    return _filled(size, _gauss)


_PYTHON: dict[str, Callable[..., Any]] = {
    "random": _random,
    "uniform": _uniform,
    "gauss": _gauss,
    "normalvariate": _gauss,
    "expovariate": _expovariate,
    "randrange": _randrange,
    "randint": _randint,
    "choice": _choice,
    "choices": _choices,
}
_NUMPY: dict[str, Callable[..., Any]] = {
    "random": _numpy_random,
    "rand": _numpy_random,
    "uniform": _numpy_uniform,
    "normal": _numpy_normal,
    "standard_normal": _numpy_standard_normal,
    "randn": _numpy_standard_normal,
}
