"""Putting together the program of stages that answers a query."""

from collections.abc import Sequence

from hittable.accel.accelerator import Accelerator
from hittable.accel.rays import Search
from hittable.fields.provenance import is_built_in
from hittable.queries import stages
from hittable.queries.kept_rays import Runner
from hittable.queries.runners import runner_of, wave_of
from hittable.queries.stages import RAYS, QueryKind
from hittable.runtime.program import Loop, Stage


def query_runner(
    world: Accelerator,
    kind: QueryKind,
    threads: int,
    filters: Sequence[Stage] = (),
    columns: frozenset[str] = frozenset(),
) -> Runner:
    """Compile a query. `filters` are stages over RAYS that may mark hits IGNORED, and read those SURFACE `columns`."""
    wave, root = wave_of(world, kind), world.root.target
    step: Stage | Loop
    if kind is QueryKind.CONTAINS:
        step = Stage("RayCaster", stages.contain_points, wave, root.address).calling([root.contains()])
    else:
        trace = *world.intersect(RAYS, Search.NEXT), *world.surfaces(RAYS, stages.NEEDS | columns), *filters
        load, record = Stage("RayCaster", stages.load_rays, wave), Stage("RayCaster", stages.record_results, wave)
        step = Loop([load, *trace, record])
    has_users_code = any(form and not is_built_in(form.cls) for form in world.kinds)
    return runner_of(world, wave, step, threads, is_cancellable=has_users_code)
