from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
import trimesh
from model_files import FOUR_COLORS, RED, SQUARE, SQUARE_TRIANGLES, YELLOW, field_at, triangles

import hittable as ht

FACES = [[0, 1, 2], [0, 2, 3]]


def test_anything_with_vertices_and_faces_will_do():
    mesh = ht.Mesh.from_trimesh(SimpleNamespace(vertices=SQUARE, faces=FACES), "smooth", name="tile")
    assert triangles(mesh).tolist() == SQUARE_TRIANGLES
    assert (mesh.normals.tolist(), mesh.name) == ([[0, 0, 1]] * 4, "tile")


def test_a_plain_mesh_has_no_look():
    mesh = ht.Mesh.from_trimesh(trimesh.Trimesh(SQUARE, FACES))
    assert (mesh.normals, mesh.colors, mesh.material) == (None, None, None)


def test_colours_are_srgb_and_give_way_to_the_callers():
    painted = ht.Mesh.from_trimesh(trimesh.Trimesh(SQUARE, FACES, vertex_colors=[[255, 128, 0, 255]] * 4))
    np.testing.assert_allclose(painted.colors, [[1, 0.21586, 0]] * 4, atol=1e-5)
    tiled = trimesh.Trimesh(SQUARE, FACES, face_colors=[[255, 0, 0], [0, 0, 255]])
    assert ht.Mesh.from_trimesh(tiled).material.albedo.tolist() == [[1, 0, 0], [0, 0, 1]]
    assert ht.Mesh.from_trimesh(tiled, color=YELLOW).material.albedo == YELLOW


def test_a_texture_stays_upright():
    visual = trimesh.visual.TextureVisuals(uv=np.array(SQUARE)[:, :2], image=PIL.Image.fromarray(FOUR_COLORS))
    scene = ht.Scene(ht.Mesh.from_trimesh(trimesh.Trimesh(SQUARE, FACES, visual=visual)))
    assert field_at(scene, "albedo", 0.25, 0.75) == pytest.approx(RED)


def test_a_scene_is_refused_with_advice():
    with pytest.raises(ht.HittableError, match="to_mesh"):
        ht.Mesh.from_trimesh(trimesh.Scene())
