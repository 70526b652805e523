"""Taking the noise out of an image with Open Image Denoise."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.errors import HittableError
from hittable.extras import install_advice
from hittable.fields.color import LUMINANCE
from hittable.film.film import FilmBuffers, Floats

_PATCH = 16
_NEARLY_ALL = 1.0 - 1e-6


def require_denoiser(threads: int) -> None:
    """Raise now what denoising would raise once the render is done."""
    try:
        _device(_library(), threads)
    except RuntimeError as error:
        raise HittableError(f"Open Image Denoise cannot run on this machine: {error}") from None


def _library() -> Any:
    try:
        import mitsuba_oidn
    except ImportError as error:
        cause = "" if isinstance(error, ModuleNotFoundError) else f", which failed to load ({error})"
        raise HittableError(f"denoising needs Open Image Denoise{cause}; {install_advice('denoise')}") from None
    return mitsuba_oidn


def _device(library: Any, threads: int) -> Any:
    """Make a device. Each image gets its own: one that was kept would hold its memory, and hang in a forked process."""
    device = library.Device(library.DeviceType.CPU)
    device.num_threads = threads
    device.set_bool("setAffinity", False)  # other renders may share the machine
    device.commit()
    return device


def denoised(buffers: FilmBuffers, albedo: Floats, normal: Floats, threads: int, blurs_background: bool) -> FilmBuffers:
    """Denoise a film. Pixels that had no noise are kept, since the filter would tint them a little."""
    network = _device(_library(), threads).new_filter("RT")
    guides = {"albedo": _floats(np.clip(albedo, 0, 1)), "normal": _floats(np.clip(normal, -1, 1))}

    def filtered(color: NDArray[Any]) -> Floats:
        images = guides | {"color": _floats(color), "output": np.empty(color.shape, np.float32)}
        for name, image in images.items():
            network.set_image(name, image)
        network.hdr, network.input_scale = True, _exposure(color)
        network.execute()
        return images["output"].astype(np.float64)

    rgb, missed, catch, _ = buffers
    is_bare = missed + (catch.share if catch else 0.0) >= _NEARLY_ALL
    rgb = np.where((is_bare & (not blurs_background))[..., None], rgb, filtered(np.clip(rgb, 0, 1e30)))
    if catch:
        # What objects take and what they add, and not the light itself, so that the filter's error vanishes with them.
        change = _continued(1.0 - catch.light, catch.share[..., None])
        taken, added = (_filtered_change(np.clip(sign * change, 0, 1e30), filtered) for sign in (1, -1))
        catch = catch._replace(light=np.maximum(1.0 - taken + added, 0.0))
    return buffers._replace(rgb=rgb, catch=catch)


def _continued(change: Floats, share: Floats) -> Floats:
    """Continue a catcher's change behind the edges of objects, since the filter would ring at a step there."""
    around = _sum_around(share * change) / np.maximum(_sum_around(share), 1e-30)
    return share * change + (1.0 - share) * around


def _filtered_change(change: Floats, filtered: Callable[[Floats], Floats]) -> Floats:
    """Filter a change in a catcher's light. Where it was zero or grey all around, it stays so."""
    if not change.any():
        return change
    smooth = filtered(change)
    is_changed, is_tinted = (_sum_around(x[..., None]) > 0 for x in (change.max(axis=2), np.ptp(change, axis=2)))
    return np.where(is_tinted, smooth, smooth.mean(axis=2, keepdims=True) * is_changed)


def _exposure(color: NDArray[Any]) -> float:
    """Return the factor that takes the typical patch to mid grey. The library's own varies with the threads."""
    grey, starts = color @ np.array(LUMINANCE), [np.arange(0, side, _PATCH) for side in color.shape[:2]]
    sums, areas = (
        np.add.reduceat(np.add.reduceat(x, starts[0]), starts[1], axis=1) for x in (grey, np.ones_like(grey))
    )
    lit = (sums / areas)[sums > 1e-8 * areas]
    return 0.18 / float(np.exp(np.log(lit).mean())) if len(lit) else 1.0


def _floats(values: NDArray[Any]) -> NDArray[np.float32]:
    return np.ascontiguousarray(values, np.float32)


def _sum_around(values: Floats, reach: int = 4) -> Floats:
    for _ in range(2):
        padded = np.pad(values, ((reach, reach), (0, 0), (0, 0)))
        values = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=0).sum(axis=-1).swapaxes(0, 1)
    return values
