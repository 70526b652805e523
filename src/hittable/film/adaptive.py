"""Adaptive sampling: measuring an image's noise, and choosing the blocks of pixels whose samples are worth doubling.

When a pixel's samples are doubled, its value moves by about the error that is left in it. Unlike the samples' variance,
that gives stratified samples their due.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.film.film import Film
from hittable.images.tone import srgb_curve

Blocks = NDArray[np.intp]
Displayed = NDArray[np.float32]

_SIDE = 4
_LEAST_VARIANCE = 1 / 1024
"""As a share of the mean. A block that looks flat still gets a 32nd of the usual samples, to find what it missed."""

_LEAST_SUBJECT = 0.01
_AIM = 0.95
"""The share of the squared target to aim at. Aiming at the target itself would approach it in many small rounds."""

_STORED = "noise1/"
"""A checkpoint's arrays are named for this method. Another method takes another name, and resumes from the film."""


class Round(NamedTuple):
    """Blocks that are being sampled, the samples that each is to have, and how their pixels looked before."""

    blocks: Blocks
    ends: NDArray[np.int64]
    before: Displayed


_BETWEEN_ROUNDS = Round(np.zeros(0, np.intp), np.zeros(0, np.int64), np.zeros((0, 4), np.float32))


class NoiseMap:
    """The estimated error of each block of a film. Errors are squared, in sRGB, and summed over a block.

    `counts` has each block's samples to a pixel. `round` is None before the first.
    """

    def __init__(self, film: Film) -> None:
        self._film = film
        height, width = film.counts.shape
        self._size, self._shape = (width, height), (-(-height // _SIDE), -(-width // _SIDE))
        self.counts = np.zeros(self._shape, np.int64).ravel()
        self._errors, self._covered = np.zeros(len(self.counts)), np.zeros(len(self.counts))
        self._threshold = np.inf
        self.round: Round | None = None

    def state(self) -> dict[str, NDArray[Any]]:
        """Return all that `restore` needs to go on to the same choices."""
        if self.round is None:
            return {}
        arrays = {
            "counts": self.counts,
            "errors": self._errors,
            "covered": self._covered,
            "bar": np.array(self._threshold),
        }
        return {_STORED + name: array for name, array in (arrays | self.round._asdict()).items()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        if _STORED + "counts" in state:
            for name, array in {"counts": self.counts, "errors": self._errors, "covered": self._covered}.items():
                array[:] = state[_STORED + name].reshape(array.shape)
            self._threshold, self.round = (
                float(state[_STORED + "bar"]),
                Round(*(state[_STORED + k] for k in Round._fields)),
            )

    def most_taken(self) -> NDArray[np.int64]:
        """Return the most samples that any pixel of each block has."""
        taken = self._film.taken
        for axis in (0, 1):
            taken = np.maximum.reduceat(taken, np.arange(0, taken.shape[axis], _SIDE), axis=axis)
        return taken.astype(np.int64).ravel()

    def pixels_of(self, blocks: Blocks) -> tuple[NDArray[np.int32], Blocks]:
        """Return the x and y of each pixel of some blocks, and its block's position among them."""
        row, column = np.divmod(blocks.astype(np.int32)[:, None], self._shape[1])
        down, across = np.divmod(np.arange(_SIDE * _SIDE, dtype=np.int32), _SIDE)
        x, y = column * _SIDE + across, row * _SIDE + down
        inside = (x < self._size[0]) & (y < self._size[1])
        return np.stack([x[inside], y[inside]], axis=1), np.nonzero(inside)[0]

    def displayed(self, pixels: NDArray[np.int32]) -> Displayed:
        """Return colours as displayed, and alpha. Beyond white, where a screen clips, errors count as relative."""
        rgb, alpha = self._film.buffers(pixels).to_image()
        linear = np.clip(rgb, 0.0, 1e30).astype(np.float32)
        shown = srgb_curve(np.minimum(linear, 1)) + 0.44 * np.log(np.maximum(linear, 1))
        return np.column_stack([shown, alpha.astype(np.float32)])

    def begin_round(self, blocks: Blocks, pixels: NDArray[np.int32], most_samples: int) -> NDArray[np.int64]:
        """Return the samples that the blocks are to have. A round that was cut short goes on as it began."""
        if self.round is None or not len(self.round.blocks):
            self.round = Round(blocks, np.minimum(2 * self.counts[blocks], most_samples), self.displayed(pixels))
        return self.round.ends

    def end_round(self, pixels: NDArray[np.int32], owners: Blocks) -> None:
        assert self.round
        (blocks, counts, before), after, self.round = self.round, self.displayed(pixels), _BETWEEN_ROUNDS
        red, green, blue, alpha = np.square(after - before).T
        moves = np.maximum((red + green + blue) / 3, alpha * self._film.transparent)
        self._errors[blocks] = np.bincount(owners, moves) * self.counts[blocks] / (counts - self.counts[blocks])
        self._covered[blocks], self.counts[blocks] = np.bincount(owners, after[:, 3] > 0), counts

    @property
    def _subject(self) -> float:
        """The pixels that the error is a mean over. A wider background must not excuse a noisier object."""
        area = self._size[0] * self._size[1]
        return max(float(self._covered.sum()), _LEAST_SUBJECT * area) if self._covered.any() else area

    def excess(self, target: float) -> float:
        """Return the image's squared error over the target's."""
        return float(self._errors.sum() / self._subject / target / target)

    def choose(self, target: float, most_samples: int) -> Blocks:
        """Return the blocks to double next; none when the image is good enough, or cannot get better."""
        open_blocks, excess = np.flatnonzero(self.counts < most_samples), self.excess(target)
        if excess <= 1.0 or not len(open_blocks):
            return open_blocks[:0]
        # A block that was lucky must not be left behind, so its neighbours count for it too.
        own = (self._errors * self.counts).reshape(self._shape)
        padded = np.pad(own, 1, mode="edge")
        rows = padded[:-2] + padded[1:-1] + padded[2:]
        variance = (own + (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]) / 9).ravel() / 2
        variance += _LEAST_VARIANCE * own.sum() * _SIDE * _SIDE / self._subject
        gains = (variance / np.square(self.counts.astype(np.float64)))[open_blocks]
        self._threshold = min(self._threshold, gains.max()) / 2
        worthy = np.flatnonzero(gains >= self._threshold)
        best_first = open_blocks[worthy[np.argsort(-gains[worthy], kind="stable")]]
        wanted = self._errors.sum() * (1.0 - _AIM / excess)
        return np.sort(best_first[: np.searchsorted(np.cumsum(self._errors[best_first] / 2), wanted) + 1])
