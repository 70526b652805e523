"""Putting together the program of stages that answers a query."""

from collections.abc import Sequence

from hittable.accel.accelerator import Accelerator
from hittable.accel.rays import Search
from hittable.fields.provenance import is_built_in
from hittable.queries import stages
from hittable.queries.cpu_runner import CpuRunner
from hittable.queries.gpu_runner import GpuRunner, gather
from hittable.queries.runners import wave_of
from hittable.queries.stages import RAYS, QueryKind
from hittable.runtime.device import CPU
from hittable.runtime.gpu import Gpu
from hittable.runtime.program import Loop, Program, Stage, Stages


def query_runner(
    world: Accelerator,
    kind: QueryKind,
    threads: int,
    filters: Sequence[Stage] = (),
    columns: frozenset[str] = frozenset(),
) -> CpuRunner | GpuRunner:
    """Compile a query. `filters` are stages over RAYS that may mark hits IGNORED, and read those SURFACE `columns`."""
    device, wave, root = world.device, wave_of(world, kind), world.root.target
    steps: Stages = [] if device is CPU else [Stage("RayCaster", gather, wave)]
    if kind is QueryKind.CONTAINS:
        steps.append(Stage("RayCaster", stages.contain_points, wave, root.address).calling([root.contains()]))
    else:
        trace = *world.intersect(RAYS, Search.NEXT), *world.surfaces(RAYS, stages.NEEDS | columns), *filters
        load, record = Stage("RayCaster", stages.load_rays, wave), Stage("RayCaster", stages.record_results, wave)
        steps.append(Loop([load, *trace, record]))
    program = Program(device, steps, world.faults.messages)
    if isinstance(device, Gpu):
        return GpuRunner(program, device)
    has_users_code = any(form and not is_built_in(form.cls) for form in world.kinds)
    return CpuRunner(program, threads, has_users_code)
