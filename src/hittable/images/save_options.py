"""The options of `Image.save`, and the file formats that each applies to."""

import os
from dataclasses import dataclass
from pathlib import Path

from hittable.errors import FileError, InvalidValueError
from hittable.fields.convert import argument, convert
from hittable.fields.field import Field
from hittable.fields.kinds import POSITIVE, Kind, Limits
from hittable.images import passes, tone
from hittable.images.atomic import check_replaceable

LAYERED = (".exr", ".npz")
_LINEAR = (".hdr", *LAYERED)
LOSSLESS = (".png", ".tif", ".tiff")
"""The formats for viewing that hold alpha, and 8 or 16 bits."""
SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".ppm", *_LINEAR)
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
            if self.layer not in passes.LENGTHS + passes.LABELS:
                raise InvalidValueError("save: scale is for the layers 'depth' and 'distance', and those of ids")
            if self.layer in passes.LABELS and self.scale != 1:
                raise InvalidValueError(f"save: scale must be 1 for the layer {self.layer!r}, not {self.scale:g}")
        if not self.is_rgb and (self.exposure or self.tone_map != "srgb"):
            raise InvalidValueError(f"save: exposure and tone_map are for the image, not the layer {self.layer!r}")

    @property
    def is_rgb(self) -> bool:
        return self.layer in (None, "rgb")

    def check_format(self, suffix: str) -> None:
        if suffix not in LOSSLESS and (self.bits or self.scale):
            raise InvalidValueError(f"save: bits and scale are for .png and .tif files, not {suffix}")
        if suffix in _LINEAR and self.tone_map != "srgb":
            raise InvalidValueError(f"save: a {suffix} file holds linear light, so it takes no tone_map")
        if suffix == ".hdr" and not self.is_rgb:
            raise InvalidValueError(f"save: a .hdr file cannot hold the layer {self.layer!r}; use .exr, .npz or .png")


def check_writable(path: str | os.PathLike[str], options: SaveOptions | None = None) -> None:
    """Raise what saving at `path` would, so that a render need not be lost to find out."""
    (options or SaveOptions()).check_format(checked_suffix(Path(path)))
    check_replaceable(Path(path))


def checked_suffix(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        hint = "; an animation can be saved as that" if suffix in (".gif", ".webp") else ""
        raise FileError(f"{path}: cannot write: the name must end in one of {', '.join(SUFFIXES)}{hint}")
    return suffix
