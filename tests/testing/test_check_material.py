"""Each check fails for a material that is wrong in just that way."""

import math

import pytest

import hittable as ht
from hittable.kernel import Vec3, dot, reflect, sample_cosine, sample_sphere
from hittable.testing.materials import check_material


class Matte(ht.Material):
    gain: float = 0.8
    skew: float = 1.0
    claimed: float = 1.0
    value: float = 1.0
    pdf: float = 1.0
    leak: float = 0.0

    def scatter(self, ray, hit, u):
        direction = sample_cosine(hit.normal, Vec3(min(u.x**self.skew, 1), u.y, u.z))
        return ht.Scatter(direction, self.gain, self.claimed * max(dot(direction, hit.normal), 0) / math.pi)

    def evaluate(self, ray, hit, direction):
        cosine = dot(direction, hit.normal)
        if cosine <= 0:
            return self.leak, 0
        return self.value * self.gain * cosine / math.pi, self.pdf * cosine / math.pi


class Unsafe(ht.Material):
    fault: int

    def scatter(self, ray, hit, u):
        direction, weight, eta = reflect(ray.direction, hit.normal), 0.5, 1.0
        if self.fault == 0:
            weight = 0.5 * u.x / u.x
        elif self.fault == 1:
            weight = 0.5 + 0 * math.sqrt(0.9999999 - u.y)
        elif self.fault == 2:
            weight = 0.5 + 0 * math.sqrt(dot(direction, hit.normal) - 1e-5)
        elif self.fault == 3:
            direction = hit.normal + sample_sphere(u)
        elif self.fault == 4:
            eta = 0.0
        elif self.fault == 5 and not hit.front_face:
            weight = 1.2
        return ht.Scatter(direction, weight, 0, eta)

    def emitted(self, ray, hit):
        return -1 if self.fault == 6 else 0


class Narrowed(ht.Conductor):
    """A sharp lobe that is sampled a little too tightly, while every weight and pdf agrees with `evaluate`."""

    evaluate = ht.Conductor.evaluate

    def scatter(self, ray, hit, u):
        return super().scatter(ray, hit, Vec3(0.97 * u.x, u.y, u.z))


@pytest.mark.parametrize(
    ("material", "message"),
    [
        (Matte(skew=1.1), "do not follow the pdf"),
        (Narrowed(roughness=0.1), "do not follow the pdf"),
        (Matte(claimed=1.02), "scatter's pdf is .*, but evaluate's is"),
        (Matte(value=1.02), "attenuation is .*, but evaluate's value / pdf is"),
        (Matte(claimed=1.02, pdf=1.02, value=1.02), "pdf integrates to 1.02"),
        (Matte(leak=0.01), "value integrates to 0.86"),
        (Matte(leak=-1), "evaluate must give numbers that are finite and at least 0"),
        (Matte(gain=1.03), "gains energy"),
        (Matte(gain=[0.5, 0.5, 1.03]), "gains energy"),
        (Unsafe(0), r"attenuation must be finite.* at u = \(0, "),
        (Unsafe(1), r"attenuation must be finite.* at u = \(0, 0.99999994"),
        (Unsafe(2), "89.99999 degrees from the normal: scatter's attenuation must be finite"),
        (Unsafe(3), "direction must be finite and of length 1"),
        (Unsafe(4), "eta must be finite and above 0"),
        (Unsafe(5), "from the back.* gains energy"),
        (Unsafe(6), "emitted must give colours"),
    ],
)
def test_faults_are_found(material, message):
    with pytest.raises(AssertionError, match=message):
        check_material(material)


@pytest.mark.parametrize("material", [Matte(), Unsafe(-1)])
def test_the_same_materials_pass_without_their_faults(material):
    check_material(material)


def test_a_fault_that_leaves_the_results_sound_gives_a_warning():
    class Banded(ht.Material):
        def scatter(self, ray, hit, u):
            return ht.Scatter(reflect(ray.direction, hit.normal), (0.2, 0.4)[int(3 * u.x)])

    with pytest.warns(ht.HittableWarning, match="Banded.scatter has an index out of range"):
        check_material(Banded())


def test_a_class_is_not_a_material():
    with pytest.raises(ht.HittableError, match="expected a material"):
        check_material(ht.Lambertian)
