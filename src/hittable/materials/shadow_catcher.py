"""The shadow catcher."""

from hittable.materials.lambertian import Lambertian


class ShadowCatcher(Lambertian):
    """A surface through which the camera sees the background, with the shadows that objects cast on it.

    The background is multiplied by the light that arrives over the light that would without the objects, in colour and
    with indirect light. With `transparent=True` the shadows go into alpha. To all other rays it is matte, so it lights
    what stands on it and shows in mirrors.

    albedo: that of the ground it stands for.
    """
