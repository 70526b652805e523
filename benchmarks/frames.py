"""What a frame costs besides its samples, and whether that or the memory grows over 2,000 frames."""

import functools
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import hittable as ht
from benchmarks.meshes import rock
from benchmarks.timing import THREADS, interleaved, ratio

FRAMES = 2000


class Stage:
    """100 named objects under an environment map: 50 instances of a textured 1M-triangle mesh, 49 balls, a ground."""

    def __init__(self, folder):
        self.random, self.sky = np.random.default_rng(0), folder / "sky.hdr"
        ht.Image(self.random.random((1024, 2048, 3))).save(self.sky)
        ht.Image(self.random.random((1024, 1024, 3))).save(folder / "paint.png")
        vertices, faces = rock(1_000_000)
        self.mesh = ht.Mesh(vertices, faces, uvs=vertices[:, :2], color=ht.Bitmap(folder / "paint.png"))
        self.others = [ht.Plane((0, -11, 0), name="ground")]
        for k in range(49):
            paint = ht.Plastic(self.random.random(3), roughness=0.3)
            self.others.append(ht.Sphere(self.random.uniform(-10, 10, 3), material=paint, name=f"ball {k}"))
        self.scene = ht.Scene()
        self.change_all(0)

    def move_camera(self, frame):
        self.scene.camera = ht.Camera((40 * np.sin(frame), 10, 40 * np.cos(frame)))

    def turn_environment(self, frame):
        self.scene.background = ht.Environment(self.sky, rotation=frame)

    def pose_instances(self, frame):
        poses = zip(self.random.normal(size=(50, 3)), self.random.uniform(-10, 10, (50, 3)), strict=True)
        rocks = [self.mesh.rotated(axis, frame).translated(place).named("rock") for axis, place in poses]
        self.scene.world = rocks + self.others

    def change_all(self, frame):
        self.move_camera(frame)
        self.turn_environment(frame)
        self.pose_instances(frame)

    def milliseconds(self, change, frames, passes=()):
        """For each frame, to change the scene and to render it, with too few samples to count."""
        rows = []
        for frame in frames:
            start = time.perf_counter()
            change(frame)
            middle = time.perf_counter()
            ht.render(self.scene, size=(8, 8), samples=1, seed=frame, threads=THREADS, passes=passes, progress=False)
            rows.append((middle - start, time.perf_counter() - middle))
        return 1000 * np.array(rows)


def with_an_emission_texture():
    """Four moving instances of 80,000 triangles, with and without a texture of which a thousandth emits."""
    vertices, faces = rock(80_000)
    texels, random = np.zeros((64, 64, 3), np.float32), np.random.default_rng(0)
    texels[20:22, 20:22] = 1

    def frame(mesh):
        scene = ht.Scene([mesh.translated(place) for place in random.normal(size=(4, 3))], ht.Camera((0, 0, 9)), 0.5)
        ht.render(scene, size=(4, 3), samples=1, threads=THREADS, progress=False)

    materials = ht.Lambertian(emission=ht.Bitmap(texels)), ht.Lambertian()
    meshes = [ht.Mesh(vertices, faces, uvs=vertices[:, :2], material=material) for material in materials]
    emitting, plain = interleaved(*(functools.partial(frame, mesh) for mesh in meshes), rounds=30).T
    print(f"an emission texture: {1000 * np.median(emitting):.1f} ms a frame, {ratio(emitting, plain)} that without")


def main():
    with_an_emission_texture()
    with tempfile.TemporaryDirectory() as folder:
        stage, passes = Stage(Path(folder)), ("depth", "normal", "object_id")
        stage.milliseconds(stage.change_all, range(20), passes)
        for change in (stage.move_camera, stage.turn_environment, stage.pose_instances):
            changing, plain = np.median(stage.milliseconds(change, range(50)), axis=0)
            with_passes = np.median(stage.milliseconds(change, range(50), passes)[:, 1])
            print(
                f"{change.__name__.replace('_', ' ')}: {changing:.1f} ms, then {plain:.1f} ms to render,"
                f" or {with_passes:.1f} ms with three passes"
            )
        for start in range(0, FRAMES, FRAMES // 4):
            times = stage.milliseconds(stage.change_all, range(start, start + FRAMES // 4), passes).sum(axis=1)
            resident = psutil.Process().memory_info().rss / 1e6
            print(
                f"all three, to frame {start + len(times)}: {np.median(times):.1f} ms a frame,"
                f" the best {times.min():.1f}; {resident:.1f} MB"
            )
