"""Choosing among faces that coincide. A path sees one of them, and crosses the boundaries of all their solids at once.

Traversal only notes that a second hit was close behind the first. Those few rays are traced again, face by face.
"""

from typing import Annotated, Any

import numpy as np

from hittable.accel.intersect.coincidence import NO_RANK, PLANE, RANK, coincide, copy_plane, may_coincide, takes_over
from hittable.accel.layouts import ENTRY_PER_ROW, LAST, MESH, MISS, PLACEMENT, SHAPE_EXTRAS
from hittable.accel.rays import just_past
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import active_bits, i64, where
from hittable.compiler.intrinsics.memory import allocated, layout
from hittable.compiler.objects.forms import word_count
from hittable.compiler.targets.parameters import Array, Struct, deferred
from hittable.kernel import dot
from hittable.runtime.program import ENGINE, Stage, Stages
from hittable.runtime.queues import Item, Queue
from hittable.wavefront import media
from hittable.wavefront.compiled_scene import CompiledScene
from hittable.wavefront.path_state import LAST_FACE, MOST_FACES, read_column
from hittable.wavefront.stages.crossings import (
    aim,
    classifying_stages,
    crossing_layout,
    crossing_queue,
    empty,
    follow,
    go_on,
)
from hittable.wavefront.wave import Wave

_KEY = layout(t="f4", placement="i4", primitive="i4")
_MEMBER = layout(placement="i4", owner="i4", material="i4")
_FACES = {
    "length": "f4",
    "first": PLANE,
    "first_material": "i4",
    "first_key": _KEY,
    "last_key": _KEY,
    "best": RANK,
    "best_bit": "i4",
    "count": "i4",
    "unpassed": "i4",
    "depth": "f4",  # how far any face is from the first
    "error": "f4",  # the greatest
}
_SOLIDS = {
    "solids": "i4",  # how many of the faces bound one
    "last_entered": _MEMBER,
    "last_left": _MEMBER,
    "exits": ("f4", 4 * media.MOST_MEDIA),  # the media to leave, once all have been entered
}


class _Geometry(Struct):
    """A scene's placements, and the words in a row of each kind of geometry, which are 0 for meshes."""

    placements: Annotated[Array, PLACEMENT]
    row_words: Annotated[Array, I32]


class CoincidentFaces:
    """The stages that settle the hits of `wave.paths`. `classifying` are those that read their surfaces' columns."""

    def __init__(self, wave: Wave, scene: CompiledScene) -> None:
        self._wave, self._scene = wave, scene
        self._rays = crossing_queue(wave, crossing_layout(**_FACES, **_SOLIDS if wave.carries(media.MEDIA) else {}))
        self.classifying = classifying_stages(self._rays, scene)

    def stages(self, needs: frozenset[str]) -> Stages:
        """List the stages that follow those which filled the paths' SURFACE columns in `needs`."""
        accelerator = self._scene.accelerator
        row_words = allocated(np.array([word_count(x) + SHAPE_EXTRAS if x else 0 for x in accelerator.kinds]), np.int32)
        visit = deferred(_visit, self._wave, _Geometry(accelerator.placements, row_words), tuple(sorted(needs)))
        gather = Stage(ENGINE, _gather, self._wave, self._rays)
        filters = self._scene.alpha_filters(for_shadows=False)  # so that the faces are those that the paths met
        return [gather, follow(self._rays, self._scene, self.classifying, needs, visit, filters)]


def _gather(wave: Wave, rays: Queue) -> None:
    def gather(span: Span) -> None:
        path, ray = wave.paths[span], wave.paths[span].ray
        if wave.carries(media.MEDIA):
            path.has_beyond = 0
        is_resumed = path.passed_faces != 0 if wave.has_alpha else False
        if not active_bits((ray.second_t < just_past(ray.t)) | is_resumed):
            return
        if (ray.placement != MISS) & (may_coincide(ray, path.surface) | is_resumed):
            item, cursor = rays.push(), (2.0 * ray.t - just_past(ray.t), LAST, 0)
            if wave.has_alpha:
                cursor = where(cursor[0] > ray.t_min, cursor, (ray.t_min, ray.after_placement, ray.after_primitive))
            aim(item, ray.origin, ray.direction, cursor, just_past(ray.t), wave.time_of(path))
            item.path, item.length, item.count = span.index, just_past(ray.t), 0

    empty(rays, wave)
    each(0, wave.paths.count[0], gather)


def _visit(item: Item, wave: Wave, geometry: _Geometry, needs: tuple[str, ...]) -> bool:
    ray, path = item.ray, wave.paths[item.path]
    if item.count == 0:
        _begin(item, wave, path)
    may_be_wall = (item.medium[0] > 0.0) & (item.surface.material == item.first_material)
    if ray.placement != MISS and (item.count == 0 or coincide(item.first, item.surface, may_be_wall)):
        _add_face(item, wave, path, geometry, needs)
        if ray.second_t < item.length and item.count < MOST_FACES:
            go_on(item, item.length)
            return True
    _finish(item, wave, path)
    return False


def _copy_key(ray: Any, key: Any) -> None:
    key.t, key.placement, key.primitive = ray.t, ray.placement, ray.primitive


def _begin(item: Item, wave: Wave, path: Item) -> None:
    copy_plane(item.surface, item.first)
    item.first_material = item.surface.material
    _copy_key(item.ray, item.first_key)
    item.best.precedence, item.unpassed, item.depth, item.error = NO_RANK, 0, 0.0, 0.0
    if wave.carries(media.MEDIA):
        item.solids, item.last_entered.placement, item.last_left.placement = 0, MISS, MISS
        item.exits, path.beyond = media.NO_MEDIUM * media.MOST_MEDIA, read_column(path, media.MEDIA)


def _add_face(item: Item, wave: Wave, path: Item, geometry: _Geometry, needs: tuple[str, ...]) -> None:
    ray, surface, bit = item.ray, item.surface, 1 << item.count
    _copy_key(ray, item.last_key)
    item.depth = max(item.depth, abs(dot(surface.point - item.first.point, item.first.normal)))
    item.count, item.error = item.count + 1, max(item.error, surface.error)
    if wave.has_alpha and path.passed_faces & bit:
        return
    item.unpassed += 1
    surface.owner, is_mesh = _owner(geometry, ray.placement, ray.primitive)
    if takes_over(item.best, ray, surface, item.precedence):
        path.ray.placement, path.ray.primitive, item.best_bit = ray.placement, ray.primitive, bit
        for name in needs:
            setattr(path.surface, name, getattr(surface, name))
    if wave.carries(media.MEDIA) and item.medium[0] > 0.0:
        _cross(item, wave, path, is_mesh)


def _owner(geometry: _Geometry, number: int, primitive: int) -> tuple[int, bool]:
    """Return a hit's owner, which is not worth a column of every surface, and whether that hit is on a mesh."""
    placement = geometry.placements[number]
    if (words := geometry.row_words[placement.kind]) == 0:
        entry = placement.rows.cast(MESH)[0].faces[primitive].entry
    else:
        entry = placement.rows.cast(I32)[i64(primitive + 1) * words - 1] if placement.flags & ENTRY_PER_ROW else 0
    return placement.entries[entry].owner if placement.owner < 0 else placement.owner, words == 0


def _cross(item: Item, wave: Wave, path: Item, is_mesh: bool) -> None:
    """Note the solid that a face bounds. Faces of a mesh that meet at the ray are one crossing."""
    ray, surface = item.ray, item.surface

    def is_new(last: Any) -> bool:
        member = ray.placement, surface.owner, surface.material
        is_same = (last.placement, last.owner, last.material) == member
        last.placement, last.owner, last.material = member
        return not (is_same and is_mesh)

    if dot(ray.direction, surface.normal) < 0.0:
        if is_new(item.last_entered):
            path.beyond, item.solids = media.entered(path.beyond, item.medium, wave.solid_size(ray)), item.solids + 1
    elif is_new(item.last_left):
        item.exits, item.solids = (*item.medium, *item.exits[:-4]), item.solids + 1


def _finish(item: Item, wave: Wave, path: Item) -> None:
    """Give a path what its vertex needs. With alpha, that includes the cursor from which it passes through."""
    if item.unpassed > 0 and item.count > 1:
        path.surface.error = item.error + 2.0 * item.depth  # so that a ray which leaves is clear of them all
    if wave.carries(media.MEDIA):
        path.has_beyond = (item.solids > 0) & (item.unpassed > 1)
        while item.exits[0] > 0.0:
            path.beyond, item.exits = media.left(path.beyond, item.exits[:4]), (*item.exits[4:], *media.NO_MEDIUM)
    if wave.has_alpha:
        first, last, ray = item.first_key, item.last_key, path.ray
        again, past = (first.t, first.placement, first.primitive - 1), (last.t, last.placement, last.primitive)
        if item.unpassed == 0:
            path.passed_faces = 0
        else:
            ray.t, ray.after_placement, ray.after_primitive = where(item.unpassed > 1, again, past)
            path.passed_faces |= where(item.unpassed > 1, item.best_bit, LAST_FACE)
