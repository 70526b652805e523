"""Meshes whose geometry is known exactly."""

import itertools

import numpy as np

import hittable as ht


def cube(**keywords):
    """From -1 to 1, with each side split along a diagonal."""
    corners = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
    sides = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return ht.Mesh(corners, [face for a, b, c, d in sides for face in ((a, b, c), (a, c, d))], **keywords)


def ball_arrays(splits):
    """An icosahedron with each face split in four, `splits` times, on the unit sphere."""
    golden = (1 + 5**0.5) / 2
    vertices = np.array([np.roll((0, a, b * golden), k) for a in (-1, 1) for b in (-1, 1) for k in range(3)])
    is_edge = np.isclose(np.linalg.norm(vertices[:, None] - vertices, axis=2), 2)
    faces = np.array([f for f in itertools.combinations(range(12), 3) if is_edge[f, np.roll(f, 1)].all()])
    faces = np.where(np.linalg.det(vertices[faces])[:, None] > 0, faces, faces[:, ::-1])
    for _ in range(splits):
        pairs = np.sort(np.stack([faces, np.roll(faces, -1, axis=1)], axis=2), axis=2)
        edges, numbers = np.unique(pairs.reshape(-1, 2), axis=0, return_inverse=True)
        (a, b, c), (ab, bc, ca) = faces.T, (len(vertices) + numbers.reshape(-1, 3)).T
        faces = np.hstack([[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]]).T
        vertices = vertices / np.linalg.norm(vertices, axis=1, keepdims=True)
        vertices = np.vstack([vertices, vertices[edges].sum(axis=1)])
    return vertices / np.linalg.norm(vertices, axis=1, keepdims=True), faces


def ball(splits, **keywords):
    return ht.Mesh(*ball_arrays(splits), **keywords)


def directions(count, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
