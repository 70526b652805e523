"""Finding each hit's material, and sorting paths by material group so that each group's stages run coherently."""

import functools
import itertools
from typing import Any, NamedTuple

from hittable.accel.layouts import MISS
from hittable.compiler.codegen.dtypes import I32
from hittable.compiler.codegen.structures import staged
from hittable.compiler.intrinsics.blocks import on_gpu
from hittable.compiler.intrinsics.columns import Span, each
from hittable.compiler.intrinsics.lanes import active_bits, spread
from hittable.compiler.intrinsics.memory import Layout
from hittable.compiler.objects.methods import all_finite
from hittable.runtime.queues import Item
from hittable.wavefront.materials import MaterialTable
from hittable.wavefront.media import MEDIA
from hittable.wavefront.wave import Wave, drop_sample

NO_GROUP = -1

_SMALL = 4
"""A group is small if the paths are so many times more."""


class _Run(NamedTuple):
    """Consecutive columns. The `rest` need be copied only if the last of them is not zero."""

    start: int
    end: int
    rest: tuple[Any, ...]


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
    paths, hits, runs = wave.paths, wave.hits, _runs(wave, columns)

    def note(span: Span, group: int) -> None:
        if paths[span].group == group:
            hits.push().group = span.index

    def pack(span: Span, group: int) -> None:
        if paths[span].group == group:
            _copy(paths[span], hits.push(), runs)

    hits.count[0] = 0
    for group in range(groups):
        start = hits.count[0]
        each(0, paths.count[0], note, group)
        wave.group_ends.cast(I32)[group + 1] = end = hits.count[0]
        if on_gpu() or _SMALL * (end - start) < paths.count[0]:
            each(start, end, lambda span: _copy(paths[hits[span].group], hits[span], runs))
        else:
            hits.count[0] = start
            each(0, paths.count[0], pack, group)
    paths.count[0] = 0


def _copy(item: Item, copy: Item, runs: tuple[_Run, ...]) -> None:
    """Copy runs of columns. The loops are left rolled, which compiles many times sooner."""
    for run in runs:
        for word in range(spread(run.start, 1), run.end):
            copy.set_word(word, item.word(word))
        if run.rest and active_bits(item.word(run.end - 1) != 0):
            _copy(item, copy, run.rest)


@staged
def _runs(wave: Wave, columns: tuple[str, ...]) -> tuple[_Run, ...]:
    """List the columns that a hit needs, joining those that are next to each other."""

    run_of = functools.partial(_run_of, wave.paths.layout)
    cursor = ("t_min", "after_placement", "after_primitive") if wave.has_alpha else ()
    names = "origin", "direction", "t", "placement", "primitive", *cursor, *["time"] * wave.has_time
    runs = [run_of("ray", name) for name in names]
    runs += [run_of("row"), *(run_of("surface", name) for name in columns)]
    runs += [run_of(column.name, sparse_from=column.sparse_from) for column in wave.state if not column.is_scratch]
    runs += [run_of("has_beyond")._replace(rest=(run_of("beyond"),))] if wave.carries(MEDIA) else []
    return _joined(runs)


def copy_columns(item: Item, copy: Item, kind: Layout, names: tuple[str, ...]) -> None:
    """Copy some columns, such as "surface.point", between items of one layout."""
    _copy(item, copy, _named_runs(kind, names))


@staged
def _named_runs(kind: Layout, names: tuple[str, ...]) -> tuple[_Run, ...]:
    return _joined([_run_of(kind, *name.split(".")) for name in names])


def _run_of(kind: Layout, *names: str, sparse_from: tuple[int, ...] = ()) -> _Run:
    start = 0
    for name in names:
        kind, offset = dict[str, Any](kind.fields or {})[name][:2]
        start += offset // 4
    run, ends = None, [start, *(start + k + 1 for k in sparse_from), start + kind.itemsize // 4]
    for first, end in reversed(list(itertools.pairwise(ends))):
        run = _Run(first, end, (run,) if run else ())
    assert run
    return run


def _joined(runs: list[_Run]) -> tuple[_Run, ...]:
    joined: list[_Run] = []
    for run in sorted(runs):
        is_next = joined and joined[-1].end == run.start and not joined[-1].rest
        joined.append(run._replace(start=joined.pop().start) if is_next else run)
    return tuple(joined)
