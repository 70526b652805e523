"""The stack on which the branches of a split path wait for room in the wave."""

from hittable.compiler.intrinsics.blocks import fetch_and_add
from hittable.compiler.intrinsics.columns import CAPACITY, Span, each
from hittable.wavefront.path_state import read_path, write_path
from hittable.wavefront.wave import Wave, set_ray


def has_room(wave: Wave, stack_size: int) -> bool:
    """Return whether a branch may be pushed. On a GPU other threads are pushing too, so this leaves a margin."""
    return bool(fetch_and_add(wave.stack.count, 0) < stack_size - CAPACITY)


def pop_branches(wave: Wave, most_paths: int) -> None:
    """Fill `wave.paths` up with the latest branches. Going depth first keeps the stack short."""

    def move(span: Span) -> None:
        old, new = wave.stack[span], wave.paths.push()
        cursor = (old.ray.t_min, old.ray.after_placement, old.ray.after_primitive) if wave.has_alpha else None
        set_ray(new, old.ray.origin, old.ray.direction, cursor, time=wave.time_of(old))
        write_path(new, wave.state, read_path(old, wave.state))

    end = wave.stack.count[0]
    wave.stack.count[0] = start = max(end - max(most_paths - wave.paths.count[0], 0), 0)
    each(start, end, move)
