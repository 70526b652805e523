"""An integrator written from docs/architecture.md, with state and a sampler dimension of its own."""

import math

import numpy as np
import pytest

import hittable as ht
from hittable.integrators.wavefront_integrator import WavefrontIntegrator
from hittable.kernel import sample_sphere
from hittable.rendering.render_job import RenderJob
from hittable.rendering.settings import Settings
from hittable.rendering.stopping import Stop
from hittable.wavefront.path_state import Column

LENGTH = Column("length", "f4", 0.0, lambda vertex, _: vertex.path.length + vertex.hit.t)


class PathLength(WavefrontIntegrator):
    """Shows the length of a random walk of `bounces` bounces, whose directions are uniform over the hemisphere."""

    dimensions = (*WavefrontIntegrator.dimensions, "walk")

    def state(self):
        return [LENGTH]

    def hit_stages(self):
        return self.shading(_walk, self.settings.bounces)


class Undeclared(PathLength):
    dimensions = WavefrontIntegrator.dimensions


def _walk(vertex, bounces: int):
    if vertex.path.depth == bounces:
        vertex.add_radiance(vertex.path.throughput * (vertex.path.length + vertex.hit.t))
    else:
        direction = sample_sphere(vertex.sampler.get_3d("walk"))
        direction *= math.copysign(1.0, ht.kernel.dot(direction, vertex.hit.normal))
        vertex.spawn(vertex.wave.paths, ht.Scatter(direction, 1.0), vertex.path.throughput)


def walked(kind, bounces, device="cpu"):
    scene = ht.Scene(ht.Sphere(radius=3), ht.Camera((0, 0, 0), (0, 0, -1)), 0)
    job = RenderJob().update(scene, Settings(size=(8, 8), bounces=bounces, integrator="normals", device=device))
    return job.sample(kind, job.new_film(kind), 256, Stop()).drained()[0]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("bounces", [0, 3])
def test_its_state_and_its_dimension_are_laid_out(request, device, bounces):
    """A chord of a sphere is 2 r cos, and the mean cosine over a hemisphere is a half."""
    if device == "cuda":
        request.getfixturevalue("gpu")
    assert np.mean(walked(PathLength, bounces, device)) == pytest.approx(3 * (1 + bounces), rel=0.01)


def test_a_dimension_must_be_declared():
    with pytest.raises(ht.HittableError, match="does not declare the sampler dimension 'walk'"):
        walked(Undeclared, 1)
