"""A COCO dataset of parts on a table, with depth. docs/tutorials/dataset.md explains it."""

from pathlib import Path

import numpy as np

import hittable as ht

parts = {  # in metres, standing on y = 0
    "block": ht.Box((-0.03, 0, -0.02), (0.03, 0.04, 0.02)),
    "cone": ht.Cone((0, 0, 0), (0, 0.08, 0), radius_a=0.03),
    "ring": ht.Torus((0, 0.01, 0), major=0.03, minor=0.01),
}
table = ht.Box((-1, -0.02, -1), (1, 0, 1), color=ht.Noise("peru", "wheat", scale=15), name="table")
K = [[300, 0, 159.5], [0, 300, 119.5], [0, 0, 1]]
rng = np.random.default_rng(0)


def random_scene():
    world = ht.Group([table])
    for cell in rng.choice(9, size=6, replace=False):  # one part to a cell, so that none overlap
        name = str(rng.choice(list(parts)))
        part = parts[name].with_material(ht.Plastic(rng.random(3) ** 2, roughness=0.3))
        place = 0.1 * np.array([cell % 3 - 1, 0, cell // 3 - 1])
        world.add(part.rotated((0, 1, 0), rng.uniform(0, 360)).translated(place).named(name))
    position = rng.uniform((-0.2, 0.25, 0.25), (0.2, 0.35, 0.35))
    camera = ht.CalibratedCamera.looking_at(K, (320, 240), position, distortion=(-0.2, 0.05, 0, 0))
    return ht.Scene(world, camera, background=ht.Studio(rotation=rng.uniform(0, 360)))


scene = random_scene()
image = ht.render(scene, samples=32, passes=["depth", "object_id"])
image.save("dataset_rgb.png")
image.save("dataset_depth.png", layer="depth")
image.save("dataset_ids.png", layer="object_id")

for number, box in image.boxes().items():
    keypoint = image.poses[number] @ (0, 0, 0, 1)
    print(image.objects[number].name, box, scene.camera.project(keypoint[:3]))
print(image["depth"][image.mask("table")].min())


def frames(count):
    for frame in range(count):
        image = ht.render(random_scene(), samples=32, seed=frame, passes=["depth", "object_id"])
        image.save(f"parts/depth/{frame:06}.png", layer="depth", scale=1000)  # 16 bits, in millimetres
        yield image


Path("parts/depth").mkdir(parents=True, exist_ok=True)
ht.save_coco(frames(4), "parts", category=lambda name: None if name == "table" else name)
