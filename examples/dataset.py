"""A dataset of RGB, depth and masks from random poses, with each frame's camera. Writes the folder `dataset`."""

import json
from pathlib import Path

import numpy as np

import hittable as ht

SIZE = 320, 240
K = [[290, 0, 159.5], [0, 290, 119.5], [0, 0, 1]]

# In metres, and standing on y = 0. They are made once: posing them again rebuilds nothing.
PARTS = {
    "mug": ht.Difference(
        ht.Cylinder((0, 0, 0), (0, 0.1, 0), 0.04) | ht.Torus((0.045, 0.05, 0), (0, 0, 1), 0.028, 0.006),
        ht.Cylinder((0, 0.006, 0), (0, 0.2, 0), 0.035),
        material=ht.Plastic("tomato", roughness=0.2),
    ),
    "box": ht.Box((-0.05, 0, -0.03), (0.05, 0.06, 0.03), color=ht.Checker("navy", "ivory", scale=45)),
    "ball": ht.Sphere((0, 0.035, 0), 0.035, material=ht.Conductor("brass", roughness=0.25)),
}
TABLE = ht.Box((-1, -0.04, -1), (1, 0, 1), color=ht.Noise("peru", "burlywood", scale=12), name="table")


def random_scene(random):
    world = ht.Group([TABLE])
    for place, (name, part) in zip(random.permutation(len(PARTS)), PARTS.items(), strict=True):
        turned = part.rotated((0, 1, 0), random.uniform(0, 360)).translated((random.uniform(0.09, 0.13), 0, 0))
        world.add(turned.rotated((0, 1, 0), 120 * place).named(name))
    turn = random.uniform(0, 2 * np.pi)
    position = random.uniform(0.35, 0.5) * np.array([np.cos(turn), random.uniform(0.4, 1), np.sin(turn)])
    camera = ht.CalibratedCamera.looking_at(K, SIZE, position, look_at=(0, 0.03, 0))
    return ht.Scene(world, camera, background=ht.Studio(rotation=random.uniform(0, 360)))


def main(count=20, samples=32):
    folder, random = Path("dataset"), np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    for frame in range(count):
        scene = random_scene(random)
        image = ht.render(scene, samples=samples, seed=frame, passes=["depth", "object_id"])
        image.save(folder / f"{frame:04}-rgb.png")
        image.save(folder / f"{frame:04}-depth.png", layer="depth", scale=1000, bits=16)  # millimetres
        np.savez_compressed(folder / f"{frame:04}-masks.npz", **{name: image.mask(name) for name in PARTS})
        camera = {"K": K, "world_to_camera": np.asarray(scene.camera.world_to_camera).tolist()}
        (folder / f"{frame:04}-camera.json").write_text(json.dumps(camera))


if __name__ == "__main__":
    main()
