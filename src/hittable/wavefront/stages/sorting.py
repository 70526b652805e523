"""Finding each hit's material, and sorting paths by material group so that each group's stages run coherently."""

from hittable.accel.layouts import MISS
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.intrinsics.blocks import on_gpu
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import active_bits
from hittable.compiler.objects.methods import all_finite
from hittable.runtime.queues import Item, for_each
from hittable.wavefront.materials import MaterialTable
from hittable.wavefront.media import MEDIA
from hittable.wavefront.path_state import read_path, write_path
from hittable.wavefront.wave import Wave, drop_sample

NO_GROUP = -1

_SMALL = 4
"""A group is small if the paths are so many times more."""


def find_material(item: Item, wave: Wave, table: MaterialTable) -> None:
    item.group = NO_GROUP
    if item.ray.placement == MISS:
        return
    if all_finite(item.surface.normal):
        item.group, item.row = table.find(item.surface)
    else:
        drop_sample(wave, item.slot)


def sort_by_material(wave: Wave, groups: int, columns: tuple[str, ...]) -> None:
    """Move the paths that hit to `wave.hits`, with those columns of their surfaces, and empty `wave.paths`.

    A large group is packed as all paths go by. A small one is gathered, so that many groups cost no more than a few.
    """
    paths, hits = wave.paths, wave.hits

    def note(span: Span, group: int) -> None:
        if paths[span].group == group:
            hits.push().group = span.index

    def pack(item: Item, group: int) -> None:
        if item.group == group:
            _copy(item, hits.push(), wave, columns)

    hits.count[0] = 0
    for group in range(groups):
        start = hits.count[0]
        each(0, paths.count[0], note, group)
        wave.group_ends.cast(I32)[group + 1] = end = hits.count[0]
        if on_gpu() or _SMALL * (end - start) < paths.count[0]:
            each(start, end, lambda span: _copy(paths[hits[span].group], hits[span], wave, columns))
        else:
            hits.count[0] = start
            for_each(paths, lambda item, group=group: pack(item, group))
    paths.count[0] = 0


def _copy(item: Item, copy: Item, wave: Wave, columns: tuple[str, ...]) -> None:
    old, new = item.ray, copy.ray
    new.origin, new.direction, new.t, copy.row = old.origin, old.direction, old.t, item.row
    new.placement, new.primitive = old.placement, old.primitive
    if wave.has_alpha:
        new.t_min, new.after_placement, new.after_primitive = old.t_min, old.after_placement, old.after_primitive
    if wave.carries(MEDIA):
        copy.has_beyond = has_beyond = item.has_beyond
        if active_bits(has_beyond != 0):
            copy.beyond = item.beyond
    for name in columns:
        setattr(copy.surface, name, getattr(item.surface, name))
    write_path(copy, wave.state, read_path(item, wave.state))
