"""`Studio` is added to a scene whose only light came with a model, if that light does not show it.

Models are made for viewers that always add light of their own, so theirs may be a mere accent, or shut inside a bulb.
It is added if, in a render of 48 by 36 pixels, the model's own light gives less than an eighth of the total in over a
quarter of its pixels.
"""

import copy

import numpy as np

from hittable.errors import HittableError
from hittable.fields.color import LUMINANCE
from hittable.lights.studio import Studio
from hittable.scene.scene import Scene, emitters_in

_DARK = 1 / 8
"""A pixel is dark if the scene's own light gives less than this share of what it has with `Studio` as well."""

_MOST_DARK = 1 / 4
"""The share of the objects' pixels that may be dark."""


def add_studio(scene: Scene) -> None:
    scene.background, scene._has_default_lighting = Studio(), True


def needs_studio(scene: Scene) -> bool:
    """Return whether a model needs `add_studio`. The renderer would take an emissive detail for its lighting."""
    return is_left_dark(scene) if scene.lights else bool(emitters_in(scene.world))


def is_left_dark(scene: Scene) -> bool:
    """Return whether `Studio` would show much that the scene's own light does not, going by two small renders."""
    from hittable.rendering.render_job import RenderJob  # most models load without the renderer
    from hittable.rendering.settings import Settings
    from hittable.rendering.stopping import Stop

    settings = Settings(size=(48, 36), samples=16, bounces=6, transparent=True)
    job, with_studio, images = RenderJob(), copy.copy(scene), []
    with_studio.background = Studio()
    try:
        for trial in (scene, with_studio):
            images.append(job.update(trial, settings).run(Stop()).drained())
    except HittableError:  # such as a class that does not compile, which is for `render` to report
        return False
    own, both = (rgb @ np.array(LUMINANCE) for rgb, _ in images)
    coverage = images[0][1]
    return bool(coverage[own < _DARK * both].sum() > _MOST_DARK * coverage.sum())
