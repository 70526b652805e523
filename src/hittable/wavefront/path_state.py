"""What a path carries from one vertex to the next. An integrator declares it, as columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from hittable.compiler.codegen.structures import Symbolic, staged
from hittable.film.film import Plane
from hittable.film.tiling import MOST_SLOTS
from hittable.kernel import Scatter, Vec3
from hittable.runtime.queues import Item


class Column(NamedTuple):
    """One part of a path's state. The shared stages start it, copy it and update it from this alone.

    dtype: its NumPy type, made of 32-bit numbers.
    initial: its value on a camera ray.
    scattered: gives its value after a bounce, from the `Vertex` and the `Scatter`. Without it, the value is kept.
    sparse_from: in a long tuple, the indices at which a zero means that all the rest is zero, and need not be copied.
    is_scratch: whether it is only room for some stages' own use, which the shared ones leave alone.
    """

    name: str
    dtype: Any
    initial: Any = 0
    scattered: Callable[[Any, Scatter], Any] | None = None
    sparse_from: tuple[int, ...] = ()
    is_scratch: bool = False


COMMON_STATE = (
    Column("slot", "i4"),  # which sample of the work unit it adds to
    Column("throughput", ("f4", 3), Vec3(1.0, 1.0, 1.0)),
    Column("key", "u4", 0, lambda vertex, _: vertex.sampler.next_key()),
    Column("order", "u4"),  # with `key`, its `Sampler`
    Column("depth", "i4", 0, lambda vertex, _: vertex.path.depth + 1),
)

ETA = Column("eta", "f4", 1.0, lambda vertex, scatter: vertex.path.eta * scatter.eta)
"""The product of the relative indices of refraction so far."""

LIGHT_U = Column("light_u", ("f4", 3), is_scratch=True)
"""The random numbers with which a light is sampled, in an integrator that supplies them itself."""

COLLISION = Column("collision", ("f4", 2), (0.0, 1.0))
"""At a collision, the number of its volume's entry, and how many of that entry's solids it lies in."""

PASSED_FACES = Column("passed_faces", "i4", 0, lambda *_: 0)
"""Among faces that coincide, a bit for each that the path has passed through, or is at. Two more bits are flags."""

FIRST_REFERENCE_SLOT = MOST_SLOTS * Plane.REFERENCE
"""From here on, a path measures the light that a shadow catcher would get without the objects."""

MOST_FACES = 16
LAST_FACE = 1 << MOST_FACES
"""No face is left after this one."""

COVERED = 2 << MOST_FACES
"""One of the faces has been shaded, so the rest only block light."""


@dataclass(frozen=True, eq=False)
class Path(Symbolic):
    """The state of a path, with an attribute for each column."""

    _values: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        if name not in self._values:
            raise AttributeError(name)
        return self._values[name]

    def replace(self, **changes: Any) -> "Path":
        assert changes.keys() <= self._values.keys(), f"the integrator does not declare all of {', '.join(changes)}"
        return Path(self._values | changes)


@staged
def path_of(state: tuple[Column, ...], values: list[Any]) -> Path:
    return Path({column.name: value for column, value in zip(state, values, strict=True)})


def read_path(item: Item, state: tuple[Column, ...]) -> Path:
    return path_of(state, [read_column(item, column) for column in state])


def read_column(item: Item, column: Column) -> Any:
    return _read(item, column.name, column.sparse_from)


def _read(item: Item, name: str, sparse_from: tuple[int, ...]) -> Any:
    value = getattr(item, name)
    if not sparse_from:
        return value
    if value[sparse_from[0]] == 0.0:
        return value[: sparse_from[0]] + (0.0,) * (len(value) - sparse_from[0])
    return _read(item, name, sparse_from[1:])  # read again, so that the rest is loaded only here


def write_path(item: Item, state: tuple[Column, ...], path: Path) -> None:
    for column in state:
        if not column.is_scratch:
            _write(item, column.name, column.sparse_from, getattr(path, column.name))


def _write(item: Item, name: str, sparse_from: tuple[int, ...], value: Any) -> None:
    if not sparse_from:
        setattr(item, name, value)
    else:
        item.set_words(name, value[: sparse_from[0] + 1])
        if value[sparse_from[0]] != 0.0:
            _write(item, name, sparse_from[1:], value)
