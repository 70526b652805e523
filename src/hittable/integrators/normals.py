"""The `normals` integrator."""

from hittable.integrators.wavefront_integrator import WavefrontIntegrator
from hittable.runtime.program import Stages
from hittable.wavefront.vertex import Vertex


class NormalsIntegrator(WavefrontIntegrator):
    """Shows the shading normal at the first hit as a colour."""

    sees_volumes = False

    def hit_stages(self) -> Stages:
        return self.shading(_show_normal)


def _show_normal(vertex: Vertex) -> None:
    vertex.add_radiance(0.5 * (vertex.hit.normal + 1.0))
