"""What goes into a file, by its extension and the options of `Image.save`."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import FileError, HittableWarning, InvalidValueError
from hittable.fields.convert import argument, convert
from hittable.fields.field import Field
from hittable.fields.kinds import POSITIVE, Kind, Limits
from hittable.images import passes, tone, writing
from hittable.images.atomic import check_replaceable, replacing
from hittable.images.bands import in_bands

if TYPE_CHECKING:
    from hittable.images.image import Image

LAYERED = (".exr", ".npz")
_LINEAR = (".hdr", *LAYERED)
SUFFIXES = (".png", ".jpg", ".jpeg", ".ppm", *_LINEAR)
_CHOICES = {"layer": ("rgb", "alpha", *passes.CHANNELS), "tone_map": tone.TONE_MAPS, "bits": (8, 16)}
_STOPS = Limits(-64.0, 64.0)


@dataclass(frozen=True)
class SaveOptions:
    """The options of `Image.save`, checked one by one and against each other."""

    layer: str | None = None
    exposure: float = 0.0
    tone_map: str = "srgb"
    scale: float | None = None
    bits: int | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            field = Field(name, Kind.CHOICE, choices=choices, nullable=name != "tone_map")
            object.__setattr__(self, name, convert("save", field, getattr(self, name)))
        object.__setattr__(self, "exposure", argument("save", "exposure", Kind.FLOAT, self.exposure, _STOPS))
        if self.scale is not None:
            object.__setattr__(self, "scale", argument("save", "scale", Kind.FLOAT, self.scale, POSITIVE))
            if self.layer not in passes.LENGTHS:
                raise InvalidValueError("save: scale is for the layers 'depth' and 'distance'")
        if not self.is_rgb and (self.exposure or self.tone_map != "srgb"):
            raise InvalidValueError(f"save: exposure and tone_map are for the picture, not the layer {self.layer!r}")

    @property
    def is_rgb(self) -> bool:
        return self.layer in (None, "rgb")

    def check_format(self, suffix: str) -> None:
        if suffix != ".png" and (self.bits or self.scale):
            raise InvalidValueError(f"save: bits and scale are for .png files, not {suffix}")
        if suffix in _LINEAR and self.tone_map != "srgb":
            raise InvalidValueError(f"save: a {suffix} file holds linear light, so it takes no tone_map")
        if suffix == ".hdr" and not self.is_rgb:
            raise InvalidValueError(f"save: a .hdr file cannot hold the layer {self.layer!r}; use .exr, .npz or .png")

    def exposed(self, image: Image) -> NDArray[np.float32]:
        with np.errstate(over="ignore"):
            return image.rgb * np.float32(2.0**self.exposure) if self.exposure else image.rgb

    def view(self, image: Image) -> Any:
        """(height, width, channels) from 0 to 1, as a screen should show them."""
        if self.layer is None or self.is_rgb:
            return tone.shown(self.exposed(image), image.alpha if image.transparent else None, self.tone_map)
        return passes.viewable(self.layer, image[self.layer])


def check_writable(path: str | os.PathLike[str], options: SaveOptions | None = None) -> None:
    """Raise what saving at `path` would, so that a render need not be lost to find out."""
    (options or SaveOptions()).check_format(_suffix_of(Path(path)))
    check_replaceable(Path(path))


def save(image: Image, path: Path, options: SaveOptions) -> None:
    """Leaves an earlier file whole if it fails."""
    suffix = _suffix_of(path)
    options.check_format(suffix)
    with replacing(path) as draft:
        if suffix == ".npz":
            arrays = _layers(image, options)
            if "object_id" in arrays:
                arrays["object_names"] = np.array([item.name or "" for item in image.objects], str)
            writing.write_arrays(draft, arrays)
        elif suffix == ".exr":
            _save_exr(image, draft, options)
        elif suffix == ".hdr":
            writing.write_rgbe(draft, _by_bands(image, lambda part: _radiance(part, options)))
        else:
            writing.write_levels(draft, _levels(image, suffix, options))


def _suffix_of(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        hint = "; an animation can be saved as that" if suffix in (".gif", ".webp") else ""
        raise FileError(f"{path}: cannot write: the name must end in one of {', '.join(SUFFIXES)}{hint}")
    return suffix


def _levels(image: Image, suffix: str, options: SaveOptions) -> NDArray[Any]:
    if options.layer and options.scale:
        return passes.scaled(options.layer, image[options.layer], options.scale, options.bits or 16)

    def levels(part: Image) -> NDArray[Any]:
        view = options.view(part)
        return tone.levels(view if suffix == ".png" else tone.over_white(view), options.bits or 8)

    return _by_bands(image, levels) if options.is_rgb else levels(image)  # a pass is shown by its whole range


def _radiance(image: Image, options: SaveOptions) -> NDArray[Any]:
    return writing.rgbe_range(options.exposed(image) + (1 - image.alpha[..., None]) * image.transparent)


def _by_bands(image: Image, convert: Callable[[Image], NDArray[Any]]) -> NDArray[Any]:
    height, width = image.rgb.shape[:2]
    return in_bands(height, width, lambda rows: convert(image._rows(rows)))


def _layers(image: Image, options: SaveOptions) -> dict[str, NDArray[Any]]:
    if options.layer is None or options.is_rgb:
        return {"rgb": options.exposed(image), "alpha": image.alpha} | ({} if options.layer else image._passes)
    return {options.layer: image[options.layer]}


def _save_exr(image: Image, path: Path, options: SaveOptions) -> None:
    layers = _layers(image, options)
    if options.is_rgb and not image.transparent:
        del layers["alpha"]  # a viewer would take it to be multiplied in
    channels: dict[str, NDArray[Any]] = {}
    for name, values in layers.items():
        names = {"rgb": "RGB", "alpha": "A"}.get(name) or [f"{name}.{letter}" for letter in passes.CHANNELS[name]]
        channels.update(zip(names, np.moveaxis(np.atleast_3d(values), 2, 0), strict=True))
        if values.dtype.kind == "i" and values.max() > 2**24:
            message = f"an .exr file rounds the values of {name} above {2**24:,}; .npz keeps them"
            warnings.warn(message, HittableWarning, stacklevel=4)
    objects = {"object_names": json.dumps([item.name for item in image.objects])} if "object_id" in layers else {}
    writing.write_exr(path, channels, objects)
