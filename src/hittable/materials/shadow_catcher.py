"""The shadow catcher."""

from hittable.materials.lambertian import Lambertian


class ShadowCatcher(Lambertian):
    """A surface through which the camera sees the background, with the shadows that objects cast on it.

    The background is multiplied by the light that arrives over the light that would without the objects, in colour and
    with indirect light. With `transparent=True` the shadows go into alpha. To all other rays it is matte, so it lights
    what stands on it and shows in mirrors.

    albedo: that of the ground it stands for.

    Catchers belong to the surroundings: they block and reflect light with or without the objects, so they leave no mark
    on each other. A surface that emits more than 1 is a light, and casts no shadow. Any other is an object, so make a
    room's walls catchers too, or they keep the light out. What lies behind a catcher is hidden.

    In a transparent image, a shadow's darkest channel gives its alpha, and its colour is the one that shows the other
    two rightly on a white page. Light that objects add, as in a caustic, shows only up to that white. A catcher that
    gets only indirect light needs many more samples.
    """
