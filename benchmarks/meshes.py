"""Generated meshes."""

import numpy as np


def rock(triangles, seed=0):
    """A lumpy, closed ball of about radius 1: vertices and faces."""
    rings = round((triangles / 4) ** 0.5)
    around = triangles // (2 * rings)
    down, turn = np.meshgrid(
        np.linspace(0, np.pi, rings + 2)[1:-1], np.arange(around) * 2 * np.pi / around, indexing="ij"
    )
    points = np.stack([np.sin(down) * np.cos(turn), np.cos(down), np.sin(down) * np.sin(turn)], axis=-1).reshape(-1, 3)
    points = np.vstack([points, (0, 1, 0), (0, -1, 0)])
    waves = np.random.default_rng(seed).normal(size=(12, 3)) * np.geomspace(1.5, 20, 12)[:, None]
    points *= 1 + np.sin(points @ waves.T + np.arange(12))[:, None] @ np.geomspace(0.12, 0.006, 12)
    a = np.arange(rings * around).reshape(rings, around)
    b = np.roll(a, -1, axis=1)
    top, bottom = np.full(around, len(points) - 2), np.full(around, len(points) - 1)
    strips = (a[:-1], b[:-1], b[1:]), (a[:-1], b[1:], a[1:]), (top, b[0], a[0]), (bottom, a[-1], b[-1])
    faces = np.vstack([np.stack(corners, axis=-1).reshape(-1, 3) for corners in strips])
    return points.astype(np.float32), faces.astype(np.int32)


def rocks(triangles):
    """Sixteen of them, as one mesh within the cube from -1 to 1."""
    depths, vertices, faces = np.random.default_rng(1).uniform(-0.6, 0.6, 16), [], []
    for k, depth in enumerate(depths):
        points, corners = rock(triangles // 16, k)
        faces.append(corners + sum(map(len, vertices)))
        vertices.append(0.2 * points + np.float32([-0.66 + 0.44 * (k // 4), -0.7 + 0.42 * (k % 4), depth]))
    return np.vstack(vertices), np.vstack(faces)
