"""A ground that is not there, but for the shadows on it."""

from hittable.materials.lambertian import Lambertian


class ShadowCatcher(Lambertian):
    """The camera sees the background through it, darkened by the share of direct light that objects keep from it.

    With `transparent=True` those shadows go into alpha. To all other rays it is matte, so it lights what stands on
    it and shows in mirrors.

    albedo: that of the ground it stands for.
    """
