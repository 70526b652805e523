"""The `info` command prints a summary of a scene. With `--json` it has these keys:

- `file`, `up`, `settings`, `variants` and `memory_bytes`;
- `camera`, `background` and `cameras`, as descriptions, the last in the order of `--camera`;
- `animations`, each with its `name` and its `duration` in seconds;
- `shapes` by class and `triangles`, counting each row of an array and each instance;
- `bounds` and `finite_bounds`, which omits unbounded shapes, as `min` and `max` with null for infinity;
- `tree`, with nested `class`, `name`, `description` and `children`.

A missing camera, background or name is null, as are an empty scene's bounds.
"""

import json
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from hittable.cli.loading import load_with_overrides
from hittable.cli.scene_overrides import SceneOverrides
from hittable.fields.wording import brief
from hittable.formats.models import is_gltf
from hittable.geometry.hittable import Hittable
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.nesting import composites_in
from hittable.geometry.shape import Shape
from hittable.geometry.support import BOX_DIRECTIONS, Bounds, bounds_from


def summary_lines(file: Path, overrides: SceneOverrides, *, as_json: bool) -> Iterator[str]:
    scene = load_with_overrides(file, overrides, {})
    animations, variants = _outline(file)
    world = scene.world
    shapes, triangles = _count(world)
    bounds, finite_bounds = world.bounds(), bounds_from(world._finite_support(BOX_DIRECTIONS))

    from hittable.accel.accelerator import Accelerator  # after loading, so that a bad file is reported at once

    memory = Accelerator(world).nbytes
    if as_json:
        summary = {
            "file": str(file),
            "up": scene.up,
            "settings": {name: None if value == math.inf else value for name, value in scene.settings.items()},
            "camera": None if scene.camera is None else brief(scene.camera),
            "cameras": [brief(camera) for camera in scene._cameras],
            "animations": [{"name": name or None, "duration": duration} for name, duration in animations],
            "variants": [name or None for name in variants],
            "background": None if scene.background is None else brief(scene.background),
            "shapes": shapes,
            "triangles": triangles,
            "bounds": _json_bounds(bounds),
            "finite_bounds": _json_bounds(finite_bounds),
            "memory_bytes": int(memory),
            "tree": _json_tree(world),
        }
        yield from json.dumps(summary, indent=2, allow_nan=False).split("\n")
        return
    yield from repr(scene).split("\n")
    yield ""
    if len(scene._cameras) > 1:
        yield from (f"camera {index:<3} {brief(camera)}" for index, camera in enumerate(scene._cameras))
    for index, (name, duration) in enumerate(animations):
        yield f"animation  {index}: " + (f"{name!r}, " if name else "") + f"{duration:g} s"
    yield from (f"variant    {index}: {name!r}" for index, name in enumerate(variants))
    yield f"shapes     {', '.join(f'{count:,} {name}' for name, count in shapes.items()) or 'none'}"
    yield f"triangles  {triangles:,} in meshes"
    yield f"bounds     {_text_bounds(bounds)}"
    if finite_bounds != bounds:
        yield f"           {_text_bounds(finite_bounds)} without the unbounded shapes"
    yield f"memory     {decimal(memory)} once built"


def _outline(file: Path) -> tuple[list[tuple[str, float]], list[str]]:
    if not is_gltf(file):
        return [], []
    from hittable.formats.gltf.outline import read_outline

    return read_outline(file)


def _count(world: Hittable) -> tuple[dict[str, int], int]:
    """Count shapes by class, and mesh triangles. Each row of an array and each instance counts."""
    shapes: Counter[str] = Counter()
    triangles = 0
    occurrences, nodes = Counter({id(world): 1}), {id(world): world}
    for parent in reversed(composites_in(world)[0]):
        for child in parent._children():
            occurrences[id(child)] += occurrences[id(parent)]
            nodes[id(child)] = child
    for key, node in nodes.items():
        if isinstance(node, Shape):
            shapes[type(node).__name__] += occurrences[key] * (1 if node._rows is None else node._rows)
        elif isinstance(node, Mesh):
            shapes[type(node).__name__] += occurrences[key]
            triangles += occurrences[key] * len(node.faces)
    return dict(sorted(shapes.items())), triangles


def _is_empty(bounds: Bounds) -> bool:
    return bounds[0].x > bounds[1].x


def _text_bounds(bounds: Bounds) -> str:
    return "none" if _is_empty(bounds) else f"{brief(bounds[0])} to {brief(bounds[1])}"


def _json_bounds(bounds: Bounds) -> dict[str, list[float | None]] | None:
    """Convert bounds to JSON, which has no infinity, so null stands for it."""
    low, high = ([side if math.isfinite(side) else None for side in corner] for corner in bounds)
    return None if _is_empty(bounds) else {"min": low, "max": high}


def _json_tree(node: Hittable) -> dict[str, Any]:
    children = [_json_tree(child) for child in node._children()]
    return {"class": type(node).__name__, "name": node.name, "description": node._describe(), "children": children}
