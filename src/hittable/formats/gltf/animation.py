"""glTF's animations, whose keyframes give nodes a translation, rotation, scale or morph weights at any time."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.formats.gltf.accessors import as_floats, read_accessor
from hittable.formats.gltf.choices import name_of, number_of
from hittable.formats.gltf.document import Document
from hittable.formats.gltf.json_object import JsonObject

Floats: TypeAlias = NDArray[np.float64]
Properties: TypeAlias = dict[str, Floats]
"""The values that an animation gives to a node, by the names of the node's properties."""

_TYPES = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3", "weights": "SCALAR"}
_INTERPOLATIONS = ("LINEAR", "STEP", "CUBICSPLINE")


class Channel(NamedTuple):
    """The keyframes of one property of a node. `keys` is as stored, by (keyframe, part, component).

    A cubic spline's keyframe has three parts: the tangent that arrives, the value and the tangent that leaves.
    """

    node: str
    path: str
    interpolation: str
    times: NDArray[np.float32]
    keys: NDArray[Any]
    is_normalized: bool

    def value_at(self, time: float) -> Floats:
        """Interpolate between keyframes. Before the first and after the last, the value holds still."""
        # Rounded as the file's times were, so that a step comes at the time that was meant for it.
        count = int(np.searchsorted(self.times, np.float32(time), side="right"))
        first = max(count - 1, 0)
        keys = as_floats(self.keys[first : first + 2], self.is_normalized).astype(np.float64)
        values: Floats = keys[:, keys.shape[1] // 2]
        if count in (0, len(self.times)) or self.interpolation == "STEP":
            return values[0, :]
        start, end = self.times[first : first + 2].tolist()
        t = min(max((time - start) / (end - start), 0.0), 1.0)
        if self.interpolation == "CUBICSPLINE":
            eased, span = t * t * (3 - 2 * t), end - start
            weights = 1 - eased, eased, span * t * (1 - t) ** 2, span * t * t * (t - 1)
            return np.asarray(np.dot(weights, [*values, keys[0, 2], keys[1, 0]]))
        return _slerp(values, t) if self.path == "rotation" else np.array([1 - t, t]) @ values


class Animation:
    """Some of a file's animations, played together from time 0. `duration` is the time of the last keyframe."""

    def __init__(self, document: Document, entries: Sequence[JsonObject]) -> None:
        self._document, self._entries = document, entries
        self._checked: dict[tuple[str, str], NDArray[Any]] = {}
        self.duration = 0.0
        for sampler in (sampler for entry in entries for sampler in entry.children("samplers")):
            with suppress(FileError):  # which is reported with its channel
                self.duration = max(self.duration, float(self._times(sampler)[-1]))

    @classmethod
    def chosen(cls, document: Document, choice: str | int) -> "Animation":
        """Find an animation by its name or number. "all" stands for all of them, unless one has that name."""
        entries = document.root.children("animations")
        if choice == "all" and entries and choice not in map(name_of, entries):
            return cls(document, entries)
        return cls(document, [entries[number_of(choice, entries, "animation")]])

    def properties_at(self, time: float) -> dict[str, Properties]:
        """Return the values of the animated nodes' properties, by the nodes' places."""
        nodes: dict[str, Properties] = {}
        for channel in self._channels:
            nodes.setdefault(channel.node, {})[channel.path] = channel.value_at(time)
        return nodes

    def most_keyframes_between(self, start: float, end: float) -> int:
        """Return how many keyframes a channel has between two times, at the most."""
        return max((int(np.ptp(np.searchsorted(each.times, (start, end)))) for each in self._channels), default=0)

    @cached_property
    def _channels(self) -> list[Channel]:
        channels, log = [], self._document.log
        for animation in self._entries:
            for entry in animation.children("channels"):
                try:
                    if "node" in entry.child("target") and entry.child("target").text("path") in _TYPES:
                        channels.append(self._channel(animation, entry))
                    else:
                        log.add("only the transforms and morph weights of nodes are animated", entry.place)
                except FileError as error:
                    cause = str(error).removeprefix(f"{entry.path}: ")
                    log.add("animation channels that cannot be read are left out", f"{entry.place} ({cause})")
        return channels

    def _channel(self, animation: JsonObject, entry: JsonObject) -> Channel:
        document, target, sampler = (
            self._document,
            entry.child("target"),
            entry.follow("sampler", animation, "samplers"),
        )
        node, path = document.follow(target, "node", "nodes"), target.text("path")
        interpolation = sampler.choice("interpolation", _INTERPOLATIONS, "LINEAR")
        output = document.follow(sampler, "output", "accessors")
        times, keys = self._times(sampler), self._finite(output, _TYPES[path])
        parts, targets = 3 if interpolation == "CUBICSPLINE" else 1, 1
        if path == "weights":
            primitives = document.follow(node, "mesh", "meshes").children("primitives")
            targets = max((primitive.count("targets") for primitive in primitives), default=0)
        if len(keys) != (needed := len(times) * parts * targets) or not needed:
            sampler.refuse(f"its output has {len(keys):,} elements, but its {len(times):,} keyframes need {needed:,}")
        is_normalized = output.flag("normalized") or path in ("rotation", "weights")  # which no other integers could be
        return Channel(node.place, path, interpolation, times, keys.reshape(len(times), parts, -1), is_normalized)

    def _times(self, sampler: JsonObject) -> NDArray[np.float32]:
        accessor = self._document.follow(sampler, "input", "accessors")
        if (key := (accessor.place, "times")) not in self._checked:
            times = self._finite(accessor, "SCALAR")[:, 0]
            if times.dtype.kind != "f" or not len(times) or (times[1:] < times[:-1]).any():
                accessor.refuse("the times of keyframes must be one or more floats, in rising order")
            self._checked[key] = np.ascontiguousarray(times)
        return self._checked[key]

    def _finite(self, accessor: JsonObject, kind: str) -> NDArray[Any]:
        if (key := (accessor.place, kind)) not in self._checked:
            values = read_accessor(self._document, accessor, [kind])
            if not np.isfinite(values).all():
                accessor.refuse("its numbers must be finite")
            self._checked[key] = values
        return self._checked[key]


def _slerp(quaternions: Floats, t: float) -> Floats:
    """Turn from one rotation to another at a steady rate, the short way round."""
    first, second = quaternions / np.linalg.norm(quaternions, axis=1, keepdims=True).clip(1e-30)
    cosine = float(first @ second)
    angle = math.acos(min(abs(cosine), 1.0))
    weights = np.array([1 - t, t]) if angle < 1e-6 else np.sin([(1 - t) * angle, t * angle]) / math.sin(angle)
    return np.asarray(weights @ [first, math.copysign(1.0, cosine) * second])
