"""A COCO dataset of textured models, with depth, labels and optical flow. Writes the folder `dataset`."""

from pathlib import Path

import numpy as np

import hittable as ht

SIZE = 320, 240
PASSES = "depth", "object_id", "part_id", "material_id", "local_position", "flow"

# As OpenCV's calibrations give them: a lens with all 14 coefficients, and a fisheye.
LENS = -0.2, 0.05, 0.001, -0.001, 0, 0, 0, 0, 0.002, 0, -0.001, 0, 0.01, -0.02
PINHOLE = {"K": [[290, 0, 159.5], [0, 290, 119.5], [0, 0, 1]], "distortion": LENS}
FISHEYE = {"K": [[190, 0, 159.5], [0, 190, 119.5], [0, 0, 1]], "distortion": (-0.03, 0.01, 0, 0), "model": "fisheye"}


def turned(profile, **keywords):
    """A mesh with texture coordinates, made by turning a profile of radii and heights about the y axis."""
    (radii, heights), u = np.transpose(profile), np.linspace(0, 1, 49)[:, None]
    vertices = np.dstack(np.broadcast_arrays(radii * np.sin(2 * np.pi * u), heights, radii * np.cos(2 * np.pi * u)))
    uvs = np.dstack(np.broadcast_arrays(u, (heights - heights.min()) / np.ptp(heights)))
    corners, step = np.arange(49 * len(radii)).reshape(49, -1)[:-1, :-1].reshape(-1, 1), len(radii)
    faces = (corners + np.array([0, step, step + 1, 0, step + 1, 1])).reshape(-1, 3)
    return ht.Mesh(vertices.reshape(-1, 3), faces, uvs=uvs.reshape(-1, 2), **keywords)


def printed(paper, ink, repeats):
    """Glossy paper with a wavy band and rows of dots. A model from `ht.load` brings textures of its own."""
    v, u = np.mgrid[0:1:256j, 0 : 2 * np.pi * repeats : 512j]
    is_inked = (abs(v - 0.5 + 0.08 * np.sin(u)) < 0.1) | (np.cos(2 * u) + np.cos(10 * np.pi * v) > 1.5)
    return ht.Plastic(ht.Bitmap(np.where(is_inked[..., None], ink, paper)), roughness=0.3)


# In metres, and standing on y = 0. They are made once: posing them again rebuilds nothing.
STEEL = ht.Conductor("aluminum", roughness=0.3)
CAN = [
    turned([(0.033, 0), (0.033, 0.095)], material=printed((0.7, 0.05, 0.03), (0.9, 0.8, 0.6), 5), name="label"),
    turned([(0.033, 0.095), (0.031, 0.1), (0.029, 0.096), (0, 0.096)], material=STEEL, name="lid"),
]
BOTTLE = [
    turned(
        [(0.03, 0), (0.03, 0.1), (0.012, 0.13)], material=printed((0.05, 0.3, 0.1), (0.9, 0.7, 0.1), 3), name="body"
    ),
    turned([(0.014, 0.13), (0.014, 0.15), (0, 0.15)], color="ivory", name="cap"),
]
ARC = np.linspace(0, np.pi, 25)
BALL = turned(0.035 * np.column_stack([np.sin(ARC), 1 - np.cos(ARC)]), material=printed((0.8,) * 3, (0, 0.1, 0.5), 4))
MODELS = [ht.Group(CAN, name="can"), ht.Group(BOTTLE, name="bottle"), BALL.named("ball")]
TABLE = ht.Box((-1, -0.04, -1), (1, 0, 1), color=ht.Noise("peru", "burlywood", scale=12), name="table")


def random_scene(random, lens):
    """Two instances of each model, which slide over the table while the camera drifts."""
    world = ht.Group([TABLE])
    for place, model in zip(random.permutation(6), 2 * MODELS, strict=True):
        posed = model.rotated((0, 1, 0), random.uniform(0, 360)).translated((random.uniform(0.09, 0.15), 0, 0))
        world.add(posed.rotated((0, 1, 0), 60 * place).moving(to=random.normal(0, (0.01, 0, 0.01))))
    turn = random.uniform(0, 2 * np.pi)
    position = random.uniform(0.3, 0.4) * np.array([np.cos(turn), random.uniform(0.5, 1), np.sin(turn)])
    start, end = (
        ht.CalibratedCamera.looking_at(size=SIZE, position=place, look_at=(0, 0.04, 0), **lens)
        for place in (position, random.normal(position, 0.003))
    )
    return ht.Scene(world, start.moving(to=end), background=ht.Studio(rotation=random.uniform(0, 360)))


def frames(folder, count, samples):
    """Yield each image, once its other ground truth has been saved."""
    random = np.random.default_rng(0)
    for frame in range(count):
        scene = random_scene(random, FISHEYE if frame % 2 else PINHOLE)
        image = ht.render(scene, samples=samples, seed=frame, shutter=0, passes=PASSES)
        image.save(folder / f"{frame:06}-depth.png", layer="depth", scale=1000)  # millimetres
        for labels in ("object_id", "part_id", "material_id"):
            image.save(folder / f"{frame:06}-{labels}.png", layer=labels, scale=1)  # each id plus 1
        image.save(folder / f"{frame:06}-flow.png", layer="flow")  # to look at
        arrays = {name: image[name] for name in ("flow", "local_position")}
        np.savez_compressed(folder / f"{frame:06}.npz", **arrays, cans=image.mask("can"))
        print(frame, [(image.objects[number].name, box) for number, box in image.boxes().items()])
        yield image


def main(count=20, samples=32):
    truth = Path("dataset/truth")
    truth.mkdir(parents=True, exist_ok=True)
    ht.save_coco(frames(truth, count, samples), "dataset", category=lambda name: None if name == "table" else name)


if __name__ == "__main__":
    main()
