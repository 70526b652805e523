"""The runs of pixels and the boxes of each id in a pass of ids."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Box = tuple[int, int, int, int]


class Runs(NamedTuple):
    """Runs of pixels along the rows, sorted by id and then by place. `starts` and `ends` count the image's pixels.

    ids: those that show, in order.
    firsts: the number of each one's first run.
    """

    ids: list[int]
    firsts: NDArray[np.intp]
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]

    @classmethod
    def of(cls, labels: NDArray[Any]) -> "Runs":
        is_start = np.ones(labels.shape, bool)
        np.not_equal(labels[:, 1:], labels[:, :-1], out=is_start[:, 1:])
        starts = np.flatnonzero(is_start)
        ends, ids = np.append(starts[1:], labels.size), labels[np.divmod(starts, labels.shape[1])]
        order = np.argsort(ids, kind="stable")[np.count_nonzero(ids < 0) :]
        shown, firsts = np.unique(ids[order], return_index=True)
        return cls(shown.tolist(), firsts, starts[order], ends[order])

    def boxes(self, width: int) -> list[Box]:
        """Return each id's left, top, right and bottom; the last two are exclusive."""
        rows, columns = np.divmod(self.starts, width)
        lows = np.minimum.reduceat([columns, rows], self.firsts, axis=1)
        highs = np.maximum.reduceat([self.ends - rows * width, rows + 1], self.firsts, axis=1)
        return list(zip(*lows.tolist(), *highs.tolist(), strict=True))


def boxes_of(labels: NDArray[Any]) -> dict[int, Box]:
    runs = Runs.of(labels)
    return dict(zip(runs.ids, runs.boxes(labels.shape[1]), strict=True))
