"""Materials that have only `scatter`, written in the many ways that people write them."""

import hittable as ht
from hittable.kernel import Vec3, dot, fresnel, reflect, refract, sample_ball, sample_cosine, sample_sphere, unit


class Chalk(ht.Material):
    def scatter(self, ray, hit, u):
        return ht.Scatter(sample_cosine(hit.normal, u), 0.8)


class NormalPlusUnitVector(ht.Material):
    def scatter(self, ray, hit, u):
        return ht.Scatter(hit.normal + sample_sphere(u), 0.8)


class AngleFirst(ht.Material):
    def scatter(self, ray, hit, u):
        return ht.Scatter(sample_cosine(hit.normal, Vec3(1 - u.y, u.x, 0)), 0.8)


class Flipped(ht.Material):
    """Samples the hemisphere uniformly, so two values of u give each direction."""

    def scatter(self, ray, hit, u):
        direction = sample_sphere(u)
        cosine = dot(direction, hit.normal)
        return ht.Scatter(direction if cosine > 0 else -direction, 1.6 * abs(cosine))


class FromYAndZ(ht.Material):
    def scatter(self, ray, hit, u):
        return ht.Scatter(sample_cosine(hit.normal, Vec3(u.y, u.z, 0)), 0.8)


class ByRejection(ht.Material):
    """Draws points until one is in the unit ball, so its direction is no smooth function of u."""

    def scatter(self, ray, hit, u):
        point = 2 * u - 1
        for _ in range(12):
            if dot(point, point) < 1:
                break
            u = Vec3((u.y * 37.3 + u.z) % 1, (u.z * 41.7 + u.x) % 1, (u.x * 29.1 + u.y) % 1)
            point = 2 * u - 1
        return ht.Scatter(hit.normal + unit(point), 0.8)


class CubeFuzz(ht.Material):
    def scatter(self, ray, hit, u):
        return ht.Scatter(reflect(ray.direction, hit.normal) + 0.2 * (2 * u - 1), 0.8)


class FuzzyMetal(ht.Material):
    fuzz: float

    def scatter(self, ray, hit, u):
        direction = reflect(ray.direction, hit.normal) + self.fuzz * sample_ball(u)
        return ht.Scatter(direction, 0.8 if dot(direction, hit.normal) > 0 else 0)


class Mirror(ht.Material):
    def scatter(self, ray, hit, u):
        return ht.Scatter(reflect(ray.direction, hit.normal), 0.8)


class Glass(ht.Material):
    def scatter(self, ray, hit, u):
        eta = 1.5 if hit.front_face else 1 / 1.5
        if u.x < fresnel(dot(ray.direction, hit.normal), eta):
            return ht.Scatter(reflect(ray.direction, hit.normal), 1)
        return ht.Scatter(refract(ray.direction, hit.normal, eta), 1, eta=eta)


class Varnished(ht.Material):
    """Three quarters mirror, and one quarter matte."""

    def scatter(self, ray, hit, u):
        if u.z < 0.75:
            return ht.Scatter(reflect(ray.direction, hit.normal), 0.8)
        return ht.Scatter(sample_cosine(hit.normal, u), 0.8)


class MatteBetween(ht.Material):
    """A mirror, except while u.x is between two numbers, which are rescaled to 0 and 1."""

    zero: float
    one: float

    def scatter(self, ray, hit, u):
        x = (u.x - self.zero) / (self.one - self.zero)
        if 0 <= x < 1:
            return ht.Scatter(sample_cosine(hit.normal, Vec3(x, u.y, 0)), 0.8)
        return ht.Scatter(reflect(ray.direction, hit.normal), 0.8)


class TwoMattes(ht.Material):
    def scatter(self, ray, hit, u):
        if u.x < 0.4:
            return ht.Scatter(sample_cosine(hit.normal, Vec3(u.x / 0.4, u.y, 0)), 0.5)
        return ht.Scatter(sample_cosine(hit.normal, Vec3((u.x - 0.4) / 0.6, u.y, 0)), 1)


class DustyFilm(ht.Material):
    """Lets three quarters of the light straight through, and is matte for the rest."""

    def scatter(self, ray, hit, u):
        return ht.Scatter(ray.direction, 1) if u.z < 0.75 else ht.Scatter(sample_cosine(hit.normal, u), 0.8)

    def specular(self, ray, hit):
        return ht.Scatter(hit.normal, 0), ht.Scatter(ray.direction, 0.75)


def tinted(base):
    """A subclass whose `scatter` is the base's, times (1, 0.5, 0.25)."""

    class Tinted(base):
        def scatter(self, ray, hit, u):
            whole = super().scatter(ray, hit, u)
            return whole._replace(attenuation=whole.attenuation * Vec3(1, 0.5, 0.25))

    return Tinted
