"""Work queues in a wave's memory, and the stages that run a function for each of their items."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.codegen.dtypes import I32, U8
from hittable.compiler.codegen.structures import staged
from hittable.compiler.intrinsics.columns import CAPACITY, STRIDE, Columns, append, each
from hittable.compiler.intrinsics.memory import Layout, allocate, local
from hittable.compiler.targets.parameters import Const, Offset, Struct, deferred
from hittable.runtime.device import Device
from hittable.runtime.program import Stage

P = ParamSpec("P")
Item: TypeAlias = Any
"""An item of a queue, one in each SIMD lane. Reading an attribute loads that column, and assigning stores it."""

HEADER_BYTES = 64
"""A queue begins with a header, whose first word counts its items. The columns follow."""


class Items(Protocol):
    """A queue, or a part of one."""

    def __getitem__(self, index: Any) -> Item: ...

    def extent(self) -> tuple[int, int]: ...


class Queue(Struct):
    """Items of the structure `layout`, stored as a structure of arrays. `stride` is the words in a column."""

    start: Offset
    layout: Layout
    stride: Const[int] = STRIDE

    @property
    def nbytes(self) -> int:
        return HEADER_BYTES + self.layout.itemsize * self.stride

    @property
    def count(self) -> Any:
        """The pointer to the number of items."""
        return self.start.cast(I32)

    def __getitem__(self, index: Any) -> Item:
        """Return the item at a number, or those at a `Span`."""
        return Columns(self.start + HEADER_BYTES, self.layout, self.stride)[index]

    def extent(self) -> tuple[int, int]:
        return 0, self.count[0]

    def push(self) -> Item:
        """Append an item for each active lane, for the caller to fill."""
        return self[append(self.count)]


@staged
def new_queue(item: Layout, stride: int) -> Queue:
    """Return an empty queue on the stack."""
    queue = Queue(local(U8, HEADER_BYTES + item.itemsize * stride), item, stride)
    queue.count[0] = 0
    return queue


def for_each(items: Items, function: Callable[[Item], Any]) -> None:
    """Call a function for each item, as many at a time as there are SIMD lanes."""
    each(*items.extent(), lambda span: function(items[span]))


def each_item(
    title: str, items: Items, function: Callable[Concatenate[Item, P], None], /, *args: P.args, **kwargs: P.kwargs
) -> Stage:
    """Make the stage that runs `function(item, *args, **kwargs)` for each item."""
    return Stage(title, for_each, items, deferred(function, *args, **kwargs))


def run_over(stage: Stage, items: NDArray[Any], device: Device) -> None:
    """Run a stage whose wave is only a queue on any number of the host's items, and update them."""
    memory = allocate(Queue(0, items.dtype).nbytes // 4, np.int32)
    columns = memory[HEADER_BYTES // 4 :].reshape(-1, STRIDE)
    words = items.view(np.int32).reshape(-1, items.itemsize // 4)
    for start in range(0, len(words), CAPACITY):
        piece = words[start : start + CAPACITY]
        memory[0], columns[:, : len(piece)] = len(piece), piece.T
        stage.run(device, memory)
        piece[:] = columns[:, : len(piece)].T


def aligned(size: int) -> int:
    """Round a number of bytes up to where a queue may start."""
    return -(-size // 64) * 64
