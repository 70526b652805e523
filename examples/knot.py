"""A mesh from arrays: a tube along a trefoil knot, with smooth normals."""

import numpy as np

import hittable as ht


def knot(along=400, around=32, radius=0.42):
    t = np.linspace(0, 2 * np.pi, along, endpoint=False)
    path = np.column_stack([np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)])
    ahead = np.roll(path, -1, axis=0) - np.roll(path, 1, axis=0)
    side = np.cross(ahead, (0, 0, 1))
    side, up = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (side, np.cross(ahead, side)))
    turn = np.linspace(0, 2 * np.pi, around, endpoint=False)[:, None]
    vertices = path[:, None] + radius * (np.cos(turn) * side[:, None] + np.sin(turn) * up[:, None])

    a = np.arange(along * around).reshape(along, around)
    b, c, d = np.roll(a, -1, axis=1), np.roll(a, (-1, -1), axis=(0, 1)), np.roll(a, -1, axis=0)
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return ht.Mesh(vertices.reshape(-1, 3), faces, normals="smooth", material=ht.Conductor("copper", roughness=0.22))


def scene():
    mesh = knot()
    floor = ht.Plane(point=mesh.bounds()[0], material=ht.Plastic((0.01, 0.025, 0.05), roughness=0.25))
    lights = [
        ht.Quad((-13, -1, 2), (0, 9, 0), (4, 0, 7), material=ht.Emissive((7, 6.3, 5.4))),
        ht.Quad((11, -2, -4), (1, 0, 3), (0, 9, 0), material=ht.Emissive((4, 7, 12))),
        ht.Disk((0, 11, 1), (0, -1, 0), 3, material=ht.Emissive(9)),
    ]
    camera = ht.Camera((4, 4.5, 17), look_at=(0, -0.9, 0), fov=25)
    return ht.Scene([mesh, floor, *lights], camera, background=0.22)


if __name__ == "__main__":
    ht.render(scene(), size=(640, 480), samples=64).save("knot.png")
