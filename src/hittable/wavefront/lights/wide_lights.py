"""Deciding whether a scene's lights are all so wide that materials without `evaluate` should not sample them.

Estimating a BSDF makes a vertex about ten times as costly, and sampling the BSDF finds a wide light often enough. The
choice is made once for the scene, since a vertex that skips the estimate still waits for the other SIMD lanes.
"""

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.fields.plugin import provides
from hittable.scene.origin import points_of
from hittable.scene.sites import union
from hittable.wavefront.caustics.small_lights import irradiance_if_small
from hittable.wavefront.compiled_scene import CompiledScene


def needs_estimates(scene: CompiledScene) -> bool:
    """Return whether some material has no `evaluate`, and some light is small. Only the image's noise depends on it."""
    if all(provides(group.form.cls, "evaluate") for group in scene.materials.groups if group.takes_light):
        return False
    if scene.lights:  # which rays may be unable to hit
        return True
    world, environment = scene.accelerator, scene.environment if scene.environment.can_be_sampled else None
    ends = np.tile(_lit_region(world).reshape(2, 3), 2)
    return irradiance_if_small(ends, world.origin, scene.area_lights(), (), environment) is not None


def has_evaluate(scene: CompiledScene) -> bool:
    """Return whether some material takes light with no estimate."""
    return any(provides(group.form.cls, "evaluate") for group in scene.materials.groups if group.takes_light)


def _lit_region(world: Accelerator) -> NDArray[np.float64]:
    """Return the box around all that is bounded, and around the points that planes pass through."""
    if np.isfinite(world.bounds).all():
        return world.bounds
    points = [point for part in world.parts for member in part.members for point in points_of(member.leaf)]
    bounded = np.zeros(6) if world.root.finite_bounds is None else world.root.finite_bounds
    return union(np.vstack([bounded, *(np.tile(point - world.origin, 2) for point in points)]))
