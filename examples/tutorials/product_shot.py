"""A perfume bottle under softboxes. It needs the extra `denoise`. docs/tutorials/product_shot.md explains it."""

import numpy as np

import hittable as ht

flask = ht.Cylinder((0, 0.035, -0.015), (0, 0.035, 0.015), 0.04).clipped((0, 0, 0), (0, -1, 0))
liquid = ht.Cylinder((0, 0.035, -0.011), (0, 0.035, 0.011), 0.031).clipped((0, 0.054, 0), (0, 1, 0))
amber = ht.Dielectric(1.36, absorption=-np.log([0.95, 0.5, 0.12]) / 0.022)
gold = ht.Conductor("gold", roughness=0.25)
bottle = ht.Group(
    [
        flask.with_material(ht.Dielectric(1.5)),
        liquid.with_material(amber),
        ht.Cylinder((0, 0.0745, 0), (0, 0.082, 0), 0.008, material=gold),
        ht.Cylinder((0, 0.082, 0), (0, 0.104, 0), 0.013, material=ht.Plastic(0.02, roughness=0.15)),
        ht.Torus((0, 0.083, 0), major=0.013, minor=0.0015, material=gold),
    ]
)
ht.render(bottle, size=(300, 300), samples=16, denoise=True).save("product_draft.png")


def softbox(center, width, height, radiance):
    """A rectangular area light that faces the bottle."""
    facing = np.subtract((0, 0.05, 0), center)
    u = np.cross((0, 1, 0), facing)
    v = np.cross(facing, u)
    u, v = width * u / np.linalg.norm(u), height * v / np.linalg.norm(v)
    return ht.Quad(center - (u + v) / 2, u, v, material=ht.Emissive(radiance, to_camera="hidden"))


key = softbox((-0.4, 0.3, 0.3), 0.25, 0.5, radiance=14)
rim = softbox((0.35, 0.2, -0.25), 0.1, 0.5, radiance=20)
floor = ht.Plane(material=ht.Principled("#d9b8a8", roughness=0.3))
camera = ht.Camera((0.16, 0.13, 0.42), look_at=(0, 0.048, 0), fov=19, aperture=0.008)
scene = ht.Scene([bottle, floor, key, rim], camera, background=0.3)
image = ht.render(scene, size=(400, 300), samples=64, denoise=True)
image.save("product_studio.png", tone_map="aces", exposure=0.7)

overhead = softbox((-0.2, 0.6, 0.1), 0.3, 0.3, radiance=10)
scene.world = [bottle, ht.Plane(material=ht.ShadowCatcher(albedo=0.8)), overhead]
ht.render(scene, size=(400, 300), samples=64, denoise=True, transparent=True).save("product_cutout.png")

turns = (ht.Scene([bottle.rotated((0, 1, 0), a), floor, key, rim], camera, 0.3) for a in range(0, 180, 15))
frames = ht.render_frames(turns, size=(160, 120), samples=16, denoise=True)
ht.save_animation(frames, "product_turntable.webp", fps=8, tone_map="aces", exposure=0.7)
