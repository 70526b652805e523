"""The base of backgrounds."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np

from hittable.fields.plugin import Plugin
from hittable.kernel import Vec3

TO_LOCAL = {"y": np.identity(3), "z": np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)])}
"""For each `up` of a scene, the rotation from its frame to a background's."""


class Background(Plugin):
    """What a ray sees when it hits nothing. A subclass annotates its fields and defines `radiance`.

    Optional methods, which go together and let the renderer aim rays at the bright parts:
    sample(u) -> (unit direction, pdf per solid angle), from the random numbers `u`.
    pdf(direction) -> the pdf with which `sample` gives that direction.

    A subclass that overrides `sample` does not inherit `pdf`, and is not sampled without one. One that overrides only
    `radiance` keeps its base's `sample`, mixed with uniform directions.
    """

    _signatures: ClassVar = {"radiance": "direction", "sample": "u", "pdf": "direction"}
    _must_match: ClassVar = {"sample": ("radiance",), "pdf": ("sample",)}

    @abstractmethod
    def radiance(self, direction: Vec3) -> Vec3:
        """The radiance seen when looking along a unit direction. +Y is up here, whatever the scene's `up`."""

    def _in_scene(self, up: str) -> Self:
        """Returns the background to render in a scene, with any fields in the scene's frame turned to its own."""
        return self
