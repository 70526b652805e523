"""The result of a render, and saving it."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hittable.errors import HittableWarning, InvalidValueError
from hittable.fields.convert import argument
from hittable.fields.kinds import Kind
from hittable.fields.wording import brief, near_miss
from hittable.images import passes, tone, writing
from hittable.images.atomic import checked_path, write_or_rescue
from hittable.images.bands import bands
from hittable.images.labels import boxes_of
from hittable.images.objects import ObjectIds
from hittable.images.passes import CHANNELS
from hittable.images.save_options import LOSSLESS, SaveOptions, checked_suffix

if TYPE_CHECKING:
    from hittable.geometry.hittable import Hittable
    from hittable.materials.material import Material


class MissingPassError(InvalidValueError, KeyError):
    __str__ = InvalidValueError.__str__  # a KeyError's would put the message in quotes


class Image:
    """An image, top row first, with the passes that were rendered: `image["depth"]`. `np.asarray` gives `rgb`.

    `rgb` is linear float32 of shape (height, width, 3). `alpha`, of shape (height, width), is the share of each pixel
    that the scene's objects cover; it is 1 everywhere if not given.

    A `transparent` image has no background: `rgb` is premultiplied by `alpha`, and files get an alpha channel.

    `objects`, `parts` and `materials` list what the passes `object_id`, `part_id` and `material_id` refer to. Each is
    empty without its pass.

    The pass `albedo` is the material's `albedo_at`, or else the mean attenuation of its `scatter`. It is averaged over
    the first 64 samples at time 0, in which a miss counts as 0. The other passes come from one ray through the centres
    of the pixel and the lens at time 0. That ray passes culled back faces and whatever has an `opacity` below 0.5, and
    stops at glass and at a shadow catcher. `normal` ignores normal maps. `position` and `local_position` are float64,
    ids are int32, and the rest are float32. A panorama has no axis, so its `depth` is the distance.

    Object ids follow the order of the scene graph. If there would be more than 16,777,216, each outermost instance or
    CSG solid is one object. A glTF node that is scaled to nothing is left out of its frame, and the ids after it shift.
    In `materials`, None stands for having no material.

    `flow` holds where a point goes by time 1, whatever the `shutter`, even if that is hidden or outside the image. It
    is NaN if the point goes behind the camera, or beyond where a lens's distortion folds back. A miss is infinitely far
    away, so it moves only as the camera turns or zooms, and never in an orthographic camera. In a panorama, flow goes
    the short way round.
    """

    rgb: NDArray[np.float32]
    alpha: NDArray[np.float32]
    transparent: bool
    objects: tuple[Hittable, ...]
    parts: tuple[Hittable, ...]
    materials: tuple[Material | None, ...]

    def __init__(self, rgb: ArrayLike, alpha: ArrayLike | None = None, *, transparent: bool = False) -> None:
        self.rgb = _floats("rgb", rgb)
        if self.rgb.ndim != 3 or self.rgb.shape[2] != 3 or self.rgb.size == 0:
            raise InvalidValueError(f"rgb must have shape (height, width, 3), not {self.rgb.shape}")
        shape = self.rgb.shape[:2]
        self.alpha = np.ones(shape, np.float32) if alpha is None else _floats("alpha", alpha)
        if self.alpha.shape != shape:
            raise InvalidValueError(f"alpha must have shape {shape}, to match rgb, not {self.alpha.shape}")
        self.transparent = argument("Image", "transparent", Kind.BOOL, transparent)
        self.objects = self.parts = self.materials = ()
        self._calibration: dict[str, Any] = {}
        self._ids = ObjectIds((), (), (), ())
        self._passes: dict[str, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        layers = {"rgb": self.rgb, "alpha": self.alpha} | self._passes
        if not isinstance(name, str):
            raise MissingPassError(f"an image is indexed by a pass's name, not {brief(name)}; its pixels are in .rgb")
        if name in layers:
            return layers[name]
        if name in CHANNELS:
            raise MissingPassError(f"the pass {name!r} was not rendered; give render passes=[{name!r}]")
        hint = near_miss(name, [*layers, *CHANNELS]) or f"; there are {', '.join(CHANNELS)}"
        raise MissingPassError(f"there is no pass {name!r}{hint}")

    def __contains__(self, name: object) -> bool:
        return name in ("rgb", "alpha", *self._passes)

    __iter__ = None  # or Python would iterate by indexing with 0, 1, 2

    def mask(self, name_or_hittable: str | Hittable, /) -> NDArray[np.bool_]:
        """Select the pixels whose centres show a hittable, or any object of a name. Needs the pass `object_id`.

        It covers every instance. What is inside something named has no mask of its own.
        """
        ids = self["object_id"]
        return np.append(self._ids.selection(name_or_hittable), False)[ids]  # type: ignore[no-any-return]

    def boxes(self) -> dict[int, tuple[int, int, int, int]]:
        """The box around the pixels of each object that shows, by its id. Needs the pass `object_id`.

        A box is its left, top, right and bottom; the last two are exclusive.
        """
        return boxes_of(self["object_id"])

    @property
    def poses(self) -> NDArray[np.float64]:
        """The 4x4 object-to-world matrix of each of `objects` at time 0, by its id. Needs the pass `object_id`.

        An object's own coordinates are those of the shape, mesh, group or CSG solid that it places. So its pose has
        every transform around that, before or after `named`, with any scale that `scaled` or `fitted` gave it. To make
        a transform part of the model instead, put the result in a named `Group`.
        """
        self["object_id"]  # which raises if it is missing
        return self._ids.poses

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        layer: str | None = None,
        exposure: float = 0.0,
        tone_map: str = "srgb",
        scale: float | None = None,
        bits: int | None = None,
    ) -> None:
        """Write the format that the extension names. A failure leaves an earlier file whole.

        If the file cannot be written, the error says where the image was saved instead.

        .png, .jpg, .tif and .ppm are for viewing. .hdr is linear. .exr and .npz are linear, and hold every pass.

        layer: a pass, "rgb" or "alpha", to save only that; in a format for viewing, as colours.
        exposure: in stops; 1 doubles the light.
        tone_map: "srgb", which clips at 1, or "aces", which rolls highlights off.
        scale: saves "depth" or "distance" in a PNG or TIFF as whole numbers, times this; 0 on a miss or out of range.
            A scale of 1 saves a pass of ids as each id plus 1.
        bits: 8 or 16, for a PNG or TIFF; 16 with a scale, else 8.

        "aces" is ACES 1.3's transform for sRGB screens, which is darker by about a stop. A value that does not fit with
        `scale` gives a warning. For viewing, `depth`, `distance` and `position` are stretched to the image's own range,
        with near things bright. Flow shows its direction as hue, with red for rightward, and is white where nothing
        moves.

        The folder must exist. A TIFF holds what a PNG does, with LZW compression, at 300 dots an inch. A JPEG has
        quality 95 and full-size chroma, and up to 65,500 pixels a side. In an .hdr file, which is Radiance RGBE,
        negative values become 0.

        An .npz file holds `rgb`, `alpha` and the passes exactly, and `object_names` and `part_names` for the ids. An
        EXR file has float32 channels such as `depth.Z`, `normal.X`, `albedo.R`, `uv.U`, `flow.X` and `object_id.I`, and
        has those names as JSON in attributes. Add its attribute `position_origin` or `local_position_origin`, three
        numbers in JSON, to its positions in float64. That is zero unless the scene is so far from zero that float32
        would lose detail.

        A transparent image's alpha is premultiplied in an EXR file, and straight in a PNG. A format without alpha gets
        the image on white.

        The file is written beside its destination and then renamed. A replaced file keeps its permissions, a symbolic
        link is written through, and a read-only file is refused. A file that cannot be written, as when another program
        holds it open on Windows, is saved under a name such as `a-rescued-x1y2z3.png`. That is in the same folder if it
        can be, and otherwise in the system's folder for temporary files.
        """
        save(self, checked_path("save", path), SaveOptions(layer, exposure, tone_map, scale, bits))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.rgb, dtype=dtype, copy=copy)

    def _repr_png_(self) -> bytes:
        """Return the PNG that a notebook shows."""
        return writing.encoded(tone.levels(for_display(self, SaveOptions())), ".png")

    def __repr__(self) -> str:
        height, width = self.rgb.shape[:2]
        extras = f" with {', '.join(self._passes)}" if self._passes else ""
        return f"<Image {width}x{height}{', transparent' * self.transparent}{extras}>"


def _floats(name: str, values: ArrayLike) -> NDArray[np.float32]:
    try:
        return np.asarray(values, np.float32)
    except (TypeError, ValueError) as error:
        raise InvalidValueError(f"{name} must be an array of numbers: {error}") from None


def save(image: Image, path: Path, options: SaveOptions) -> None:
    """Write an image in the format that the extension names. A failure leaves an earlier file whole."""
    suffix = checked_suffix(path)
    options.check_format(suffix)
    write: Callable[[Path], None]
    if suffix == ".npz":
        arrays = _layers(image, options)
        arrays |= {key: np.array([name or "" for name in names], str) for key, names in _names(image, arrays).items()}
        write = partial(writing.write_npz, arrays=arrays)
    elif suffix == ".exr":
        channels, attributes = _exr_contents(image, options)
        write = partial(writing.write_exr, channels=channels, attributes=attributes)
    elif suffix == ".hdr":
        write = partial(writing.write_rgbe, rgb=_by_bands(image, lambda part: _radiance(part, options)))
    else:
        write = partial(writing.write_levels, levels=_levels(image, suffix, options))
    write_or_rescue(path, write)


def for_display(image: Image, options: SaveOptions) -> Any:
    """Return the chosen layer as a screen should show it: (height, width, channels), from 0 to 1."""
    if options.layer is None or options.is_rgb:
        return tone.shown(_exposed(image, options), image.alpha if image.transparent else None, options.tone_map)
    return passes.viewable(options.layer, image[options.layer])


def _exposed(image: Image, options: SaveOptions) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return image.rgb * np.float32(2.0**options.exposure) if options.exposure else image.rgb


def _levels(image: Image, suffix: str, options: SaveOptions) -> NDArray[Any]:
    if options.layer and options.scale:
        return passes.scaled(options.layer, image[options.layer], options.scale, options.bits or 16)

    def levels(part: Image) -> NDArray[Any]:
        view = for_display(part, options)
        return tone.levels(view if suffix in LOSSLESS else tone.over_white(view), options.bits or 8)

    return _by_bands(image, levels) if options.is_rgb else levels(image)  # a pass is shown by its whole range


def _radiance(image: Image, options: SaveOptions) -> NDArray[Any]:
    over_white = _exposed(image, options) + (1 - image.alpha[..., None]) * image.transparent
    return np.asarray(np.clip(np.nan_to_num(over_white), 0, writing.MAX_RGBE))


def _by_bands(image: Image, convert: Callable[[Image], NDArray[Any]]) -> NDArray[Any]:
    """Apply `convert` to one band of rows at a time, so that its temporary arrays stay small."""
    height, width = image.rgb.shape[:2]
    result = np.empty(0)
    for rows in bands(height, width):
        band = convert(Image(image.rgb[rows], image.alpha[rows], transparent=image.transparent))
        if rows.start == 0:
            result = np.empty((height, *band.shape[1:]), band.dtype)
        result[rows] = band
    return result


def _layers(image: Image, options: SaveOptions) -> dict[str, NDArray[Any]]:
    if options.layer is None or options.is_rgb:
        return {"rgb": _exposed(image, options), "alpha": image.alpha} | ({} if options.layer else image._passes)
    return {options.layer: image[options.layer]}


def _names(image: Image, layers: Collection[str]) -> dict[str, list[str | None]]:
    """Return the names that those layers' ids stand for."""
    named = {"object": image.objects, "part": image.parts}
    return {f"{kind}_names": [x.name for x in items] for kind, items in named.items() if f"{kind}_id" in layers}


def _exr_contents(image: Image, options: SaveOptions) -> tuple[dict[str, NDArray[Any]], dict[str, str]]:
    """Return the channels and the attributes of an EXR file."""
    layers = _layers(image, options)
    attributes = {key: json.dumps(names) for key, names in _names(image, layers).items()}
    for name in (name for name in passes.POSITIONS if name in layers):
        origin = passes.position_origin(layers[name])
        layers[name], attributes[f"{name}_origin"] = layers[name] - origin, json.dumps(origin.tolist())
    if options.is_rgb and not image.transparent:
        del layers["alpha"]  # a viewer would take it to be premultiplied
    channels: dict[str, NDArray[Any]] = {}
    for name, values in layers.items():
        names = {"rgb": "RGB", "alpha": "A"}.get(name) or [f"{name}.{letter}" for letter in CHANNELS[name]]
        channels.update(zip(names, np.moveaxis(np.atleast_3d(values), 2, 0), strict=True))
        if values.dtype.kind == "i" and values.max() > 2**24:
            message = f"an .exr file rounds the values of {name} above {2**24:,}; .npz keeps them"
            warnings.warn(message, HittableWarning, stacklevel=4)
    return channels, attributes
