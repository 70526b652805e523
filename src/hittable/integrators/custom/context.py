"""What the kernel of a user's integrator is given: its queues, and the scene's tables."""

from hittable.compiler.targets.parameters import Struct
from hittable.kernel import Vec3
from hittable.runtime.queues import Queue
from hittable.wavefront.lights.environment import EnvironmentLight
from hittable.wavefront.lights.light_sampler import LightSampler
from hittable.wavefront.materials import MaterialGroup, MaterialTable
from hittable.wavefront.object_rows import ObjectRows
from hittable.wavefront.path_state import Column
from hittable.wavefront.wave import Wave

POINT = Column("point", "i4")
"""The suspension point at which a path waits. It is 0 on a camera ray, and `GONE` once a path has left its queue."""
GONE = -1


def frame_columns(for_hits: int, most: int) -> list[Column]:
    """Lay out frames of so many words. Only what a request for a hit holds is copied as paths are sorted."""
    first = max(for_hits, 1)
    return [Column("frame", ("f4", first)), Column("rest_of_frame", ("f4", max(most - first, 1)), is_scratch=True)]


class Context(Struct):
    """A wave, whose `paths` are the requests for hits, and all that answers an integrator's calls.

    integrator: its `shift` leads from the accelerator's frame to the one that it works in.
    suns: the lights that a ray which misses can see.
    samples_environment: whether the environment is among the sampler's lights.
    is_far: whether the accelerator's frame is not the world's.
    """

    wave: Wave
    light_requests: Queue
    shadow_requests: Queue
    integrator: ObjectRows
    table: MaterialTable
    groups: tuple[MaterialGroup, ...]
    environment: EnvironmentLight
    suns: tuple[ObjectRows, ...]
    sampler: LightSampler
    has_lights: bool
    samples_environment: bool
    is_far: bool

    @property
    def shift(self) -> Vec3:
        return self.integrator.shift
