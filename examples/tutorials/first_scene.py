"""A first scene: shapes, materials, a camera and light. docs/tutorials/first_scene.md explains it."""

import hittable as ht

ball = ht.Sphere(center=(0, 1, 0), radius=1, color="tomato")
ht.render(ball, size=(400, 250)).save("first_ball.png")

floor = ht.Plane(color=ht.Checker(0.6, 0.3))
ring = ht.Torus(axis=(0, 0, 1), major=0.7, minor=0.25, material=ht.Conductor("gold", roughness=0.35))
marble = ht.Sphere(center=(1.8, 0.7, 1), radius=0.7, material=ht.Dielectric(ior=1.5))
world = ht.Group([floor, ball, marble, ring.rotated((0, 1, 0), 40).translated((-2.1, 0.95, 0.3))])

camera = ht.Camera(position=(0, 2.5, 8), look_at=(0, 0.8, 0), fov=31)
scene = ht.Scene(world, camera, background=ht.Sky())
ht.render(scene, size=(400, 250)).save("first_sky.png")

world.add(ht.Sphere(center=(-4, 6, 3), radius=0.5, material=ht.Emissive((330, 270, 200))))
scene.background = (0.03, 0.04, 0.08)
image = ht.render(scene, size=(400, 250), samples=128)
image.save("first_light.png")

image.save("first_light.exr")
print(image.rgb.shape, image.rgb.max())
ht.save(scene, "first.xml")
