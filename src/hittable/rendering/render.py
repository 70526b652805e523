"""From a scene to a picture."""

from typing import Any

from hittable.errors import InvalidValueError
from hittable.fields.wording import brief, near_miss
from hittable.geometry.hittable import Hittable, checked_hittable
from hittable.images.image import Image
from hittable.rendering.film import Film
from hittable.rendering.pipeline import Pipeline
from hittable.rendering.progress import compile_notices, is_shown, progress_bar
from hittable.rendering.scheduling import expose, units
from hittable.rendering.settings import Settings
from hittable.scene.scene import Scene
from hittable.tracing.threads import thread_count


def render(
    scene_or_hittable: Scene | Hittable,
    *,
    size: tuple[int, int] | None = None,
    samples: int | None = None,
    bounces: int | None = None,
    integrator: str | None = None,
    seed: int | None = None,
    filter: str | None = None,
    clamp: float | None = None,
    ao_distance: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Image:
    """Take a picture. A scene without a camera is framed for you, and one without any light is lit.

    An argument that is left out is what the scene's file set, else the default given here.

    size: the width and the height in pixels; (640, 480).
    samples: for each pixel; 64.
    bounces: 0 shows what glows and the background, and 1 adds direct light; 50, with Russian roulette.
    integrator: "path", or "whitted", "normals" or "ao".
    seed: the same one gives the same bits, whatever the number of threads; 0.
    filter: "tent", or "box" or "gaussian".
    clamp: the most that one sample may bring, which trades fireflies for a darker picture; no limit.
    ao_distance: how far "ao" looks for what occludes; no limit.
    threads: one for each core.
    progress: whether to show a bar and what is being compiled; only on a terminal.
    """
    scene = scene_or_hittable
    if not isinstance(scene, Scene):
        scene = Scene(checked_hittable("render", "what is not a scene", scene))
    if progress is not None and not isinstance(progress, bool):
        raise InvalidValueError(f"progress must be True, False or None, not {brief(progress)}")
    given: dict[str, Any] = {"size": size, "samples": samples, "bounces": bounces, "seed": seed, "threads": threads}
    given |= {"integrator": integrator, "filter": filter, "clamp": clamp, "ao_distance": ao_distance}
    settings, shown = _settings(scene.settings, given), is_shown(progress)
    with compile_notices(shown):
        pipeline = Pipeline(scene, settings)
    film, (width, height) = Film(settings.size), settings.size
    with progress_bar(width * height * settings.samples, shown) as report:
        expose(film, pipeline, units(settings.size, settings.samples), thread_count(settings.threads), report)
    pipeline.faults.warn()
    return film.image()


def _settings(of_scene: dict[str, Any], given: dict[str, Any]) -> Settings:
    for name in of_scene:
        if name not in given:
            raise InvalidValueError(
                f"the scene's settings have {name!r}, which render does not take{near_miss(name, given)}"
            )
    return Settings(**of_scene | {name: value for name, value in given.items() if value is not None})
