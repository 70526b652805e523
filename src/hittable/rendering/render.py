"""Rendering one image."""

import os
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from hittable.errors import CompileError, InvalidValueError
from hittable.fields.wording import brief, explaining_keywords
from hittable.geometry.hittable import Hittable
from hittable.images.atomic import checked_path
from hittable.images.image import Image
from hittable.integrators.integrator import Integrator
from hittable.rendering.cluster.clients import check_client
from hittable.rendering.outcomes import render_outcome
from hittable.rendering.render_job import RenderJob
from hittable.rendering.settings import Settings, settings_for
from hittable.rendering.stopping import SignalStop, Stop
from hittable.scene.scene import Scene, as_scene


@explaining_keywords
def render(
    scene_or_hittable: Scene | Hittable | Iterable[Hittable],
    *,
    size: tuple[int, int] | None = None,
    samples: int | None = None,
    bounces: int | None = None,
    integrator: str | Integrator | None = None,
    seed: int | None = None,
    filter: str | None = None,
    clamp: float | None = None,
    ao_distance: float | None = None,
    shutter: float | None = None,
    threads: int | None = None,
    device: str | None = None,
    compiled: bool | None = None,
    passes: Iterable[str] | None = None,
    transparent: bool | None = None,
    denoise: bool | None = None,
    noise: float | None = None,
    time_limit: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool | None = None,
) -> Image:
    """Render an image. A scene without a camera is framed for you, and one without any light is lit.

    An argument that is left out is what the scene's file set, else the default given here.

    size: the width and the height in pixels; (640, 480), or a calibrated camera's own.
    samples: for each pixel; 64. With `noise` it is the most, 16,384; with `time_limit` too, but with no default.
    bounces: 0 shows what emits and the background, and 1 adds direct light; 50, with Russian roulette.
    integrator: "path", or "whitted", "normals" or "ao", or an `Integrator` of your own.
    seed: the same one gives the same bits, whatever the number of threads; 0.
    filter: "tent", or "box" or "gaussian".
    clamp: the most that one sample may bring, which trades fireflies for a darker image; no limit.
    ao_distance: how far "ao" looks for what occludes; no limit.
    shutter: what moves is blurred from time 0 to this time, so 0 is sharp; 1.
    threads: one for each core.
    device: "cpu", or "cuda" for an NVIDIA GPU, or one of several such as "cuda:1".
    compiled: False runs every method as plain Python, slowly, so that `print` and breakpoints work.
    passes: any of "depth", "distance", "position", "normal", "albedo", "uv", "object_id", "primitive", "flow",
        "local_position", "material_id" and "part_id".
    transparent: leaves the background out of the image, though it still lights the scene and shows in mirrors.
    denoise: filters the image with Open Image Denoise, which the extra `denoise` installs.
    noise: samples go where they help most, until the objects' RMS error in sRGB is this share of white; 0, none.
    time_limit: seconds of sampling, which ends on a whole sample of every pixel; no limit.
    checkpoint: a file that the samples are saved in, now and then and at the end, and that a rerun resumes from.
    client: a `dask.distributed.Client`, whose workers then take the samples.
    progress: whether to show a bar and what is being compiled; only on a terminal or in a notebook.

    A side is at most 65,536 pixels, and an image 2^28. There may be 2^30 samples, 2^20 bounces and 4,096 threads, and a
    seed runs from 0 to 2^63 - 1. A seed gives the same bits on one kind of CPU, unless a time limit ends the render.

    The "box" filter covers the pixel, "tent" reaches one pixel, and "gaussian" has a deviation of half a pixel and
    reaches two. `clamp` also dims area lights that are seen directly. A sample that is NaN or infinite is left out of
    its pixel, and one `HittableWarning` names the class. From `intersect` it counts as a miss.

    With `noise`, every pixel gets 16 samples, and then blocks of 4 by 4 have theirs doubled where that lowers the error
    the most. Light that no nearby sample has found yet, such as a faint caustic, is missing from the estimate.
    `time_limit` does not cover building, compiling, passes or denoising, and the first sample is always taken. Giving
    `noise` or `time_limit` sets aside a scene file's `samples`, and `noise=0` sets aside its target.

    The denoiser runs on the CPU. Its guides are albedo and normals, followed through mirrors and clear glass. It
    filters the image and a catcher's shadows, but not passes or the objects' alpha.

    "path" starts Russian roulette at the second bounce. An image of under 32,768 pixels is tuned only after about a
    million samples, and a scene with a `ShadowCatcher` never is. Up to 64 samples, shadow rays pass glass that changes
    the light's brightness by less than about 4 to 8%. That tolerance then halves each time the samples grow 16-fold,
    and the blur of caustics each time they grow 64-fold.

    "whitted" gives every light a hard shadow, and glass casts a full one. It follows both of a material's `specular`
    branches until their weight falls under 1/512, or else the specular directions of `scatter`. Each emitting shape or
    mesh acts as one point of the same power, which moves with it but keeps the radiance of time 0. An unbounded one
    gives no light, and those of one class of material do not shadow each other. The background is unshadowed ambient
    light, which varies linearly with the normal, on what `specular` leaves of `albedo_at`. The time grows with the
    number of lights.

    `compiled=False` works in float64 and has no BVH. It runs "path", "ao", "normals" and your own integrators, with no
    passes, denoising, checkpoint or cluster, and needs `shutter=0` if anything moves. It has no caustics or light
    through glass from points and spots, and shows a shadow catcher as a matte surface. The same seed gives the same
    paths again, though not those of a compiled render.
    """
    scene, path = as_scene("render", scene_or_hittable), checked_options("render", checkpoint, client, progress)
    given: dict[str, Any] = {"size": size, "samples": samples, "bounces": bounces, "seed": seed, "threads": threads}
    given |= {"integrator": integrator, "filter": filter, "clamp": clamp, "ao_distance": ao_distance}
    given |= {"passes": passes, "transparent": transparent, "denoise": denoise, "noise": noise, "shutter": shutter}
    settings = settings_for(scene, given | {"time_limit": time_limit, "device": device, "compiled": compiled})
    return render_image(RenderJob(), scene, settings, path, client, progress)


def render_image(
    job: RenderJob, scene: Scene, settings: Settings, checkpoint: Path | None, client: Any, progress: bool | None
) -> Image:
    """Render one image from validated arguments. With a checkpoint, Ctrl-C and SIGTERM wait until it is saved."""
    with SignalStop(wants_image=False) if checkpoint else nullcontext(Stop()) as stop:
        try:
            outcome = render_outcome(job, scene, settings, checkpoint, client, stop, progress)
        except CompileError as error:  # its message has the user's line, which the renderer's own frames would bury
            raise error.with_traceback(None) from error.__cause__
    job.warn(stacklevel=5)
    assert outcome.image  # a signal would have left the block by raising
    return outcome.image


def checked_options(owner: str, checkpoint: object, client: object, progress: object) -> Path | None:
    """Check the arguments that are not settings, and return the checkpoint's path."""
    if progress is not None and not isinstance(progress, bool):
        raise InvalidValueError(f"progress must be True, False or None, not {brief(progress)}")
    if client is not None:
        check_client(client)
    return None if checkpoint is None else checked_path(owner, checkpoint, "checkpoint")
