"""Deciding whether a scene's lights are all so wide that materials without `evaluate` should not sample them.

Estimating a BSDF makes a vertex about ten times as costly, and sampling the BSDF finds a wide light often enough. The
choice is made once for the scene, since a vertex that skips the estimate still waits for the other SIMD lanes.
"""

import numpy as np

from hittable.accel.accelerator import Accelerator
from hittable.fields.methods import provides
from hittable.scene.origin import points_of
from hittable.scene.sites import Boxes, extent_of, union
from hittable.wavefront.caustics.small_lights import irradiance_if_small
from hittable.wavefront.compiled_scene import CompiledScene

_DWARFING = 32


def needs_estimates(scene: CompiledScene) -> bool:
    """Return whether some material has no `evaluate`, and some light is small. Only the image's noise depends on it."""
    if all(provides(group.form.cls, "evaluate") for group in scene.materials.groups if group.takes_light):
        return False
    if scene.lights:  # which rays may be unable to hit
        return True
    world, environment = scene.accelerator, scene.environment if scene.environment.can_be_sampled else None
    region = lit_region(world)
    ends = np.tile(region.reshape(2, 3), 2)
    return irradiance_if_small(ends, region, world.origin, scene.area_lights(), (), environment) is not None


def has_evaluate(scene: CompiledScene) -> bool:
    """Return whether some material takes light with no estimate."""
    return any(provides(group.form.cls, "evaluate") for group in scene.materials.groups if group.takes_light)


def lit_region(world: Accelerator) -> Boxes:
    """Return the box around what is bounded, and around the points that planes pass through."""
    boxes, shift = world.root.item_boxes, np.tile(world.origin, 2)
    if not np.isfinite(world.bounds).all():
        shapes = [member.leaf for part in world.parts if part.form for member in part.members]
        boxes = np.vstack([boxes, *(np.tile(point, 2) for shape in shapes for point in points_of(shape))])
    return union(_without_ground(boxes)) - shift if len(boxes) else np.nan_to_num(world.bounds, posinf=0, neginf=0)


def _without_ground(boxes: Boxes) -> Boxes:
    """Replace a box that dwarfs the rest, and is not around them, by its nearest point to them."""
    largest = np.argmax((boxes[:, 3:] - boxes[:, :3]).max(axis=1))
    ground, rest = boxes[largest], np.delete(boxes, largest, axis=0)
    if not len(rest) or extent_of(ground[None]) < _DWARFING * extent_of(rest):
        return boxes
    center = union(rest).reshape(2, 3).mean(axis=0)
    nearest = np.clip(center, ground[:3], ground[3:])
    return boxes if np.array_equal(nearest, center) else np.vstack([rest, np.tile(nearest, 2)])
