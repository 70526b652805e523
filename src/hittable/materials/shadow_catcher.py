"""The shadow catcher."""

from hittable.materials.lambertian import Lambertian


class ShadowCatcher(Lambertian):
    """A surface through which the camera sees the background, darkened by the share of direct light that is blocked.

    With `transparent=True` those shadows go into alpha. To all other rays it is matte, so it lights what stands on
    it and shows in mirrors.

    albedo: that of the ground it stands for.
    """
