"""Without a material, a mesh shows its vertex colours, and anything else is a grey of 0.7."""

import numpy as np
import pytest

import hittable as ht

CORNERS = np.array([(0, -1, 0), (1, -1, 0), (1, 1, 0), (0, 1, 0)])


def panel(x, level=None):
    return ht.Mesh(CORNERS + np.array([x, 0, 0]), [(0, 1, 2), (0, 2, 3)], colors=level and np.full((4, 3), level))


def albedos(world):
    """What is seen from x = 0 to 4, in steps of 1."""
    scene = ht.Scene(world, ht.OrthographicCamera((2, 0, 5), (2, 0, 0), height=1), 1)
    return ht.render(scene, size=(4, 1), samples=1, filter="box", passes=["albedo"])["albedo"][0, :, 0]


def test_white_stays_white_and_grey_stays_grey_side_by_side():
    world = ht.Group([panel(0, 1.0), panel(1), panel(2, 0.25), ht.Quad((3, -1, 0), (1, 0, 0), (0, 2, 0))])
    for placed in (world, world.translated((0, 0, -1)), world.clipped((0, 0.9, 0), (0, 1, 0))):
        assert albedos(placed) == pytest.approx([1, 0.7, 0.25, 0.7])


def test_a_groups_material_comes_before_vertex_colours():
    shared = ht.Group([panel(0, 1.0), panel(1)])
    painted = ht.Group([shared.translated((2, 0, 0))], material=ht.Lambertian(0.5))
    assert albedos([shared.translated((0, 0, -1)), painted]) == pytest.approx([1, 0.7, 0.5, 0.5])


def test_the_vertex_colour_of_a_mesh_without_any_is_white():
    world = ht.Group([panel(0, 0.25), panel(1)], material=ht.Lambertian(ht.VertexColor()))
    assert albedos(world)[:2] == pytest.approx([0.25, 1])


@pytest.mark.parametrize("separator", ["", "o next\n"])
def test_an_obj_with_colours_on_only_some_vertices(tmp_path, separator):
    (tmp_path / "a.mtl").write_text("newmtl half\nKd 0.5 0.5 0.5\n")
    text = "mtllib a.mtl\n"
    for x, color, statement in [(0, "1 1 1", ""), (1, "", ""), (2, "", "usemtl half\n")]:
        text += separator + statement + "".join(f"v {a + x} {b} 0 {color}\n" for a, b, _ in CORNERS) + "f -4 -3 -2 -1\n"
    (tmp_path / "a.obj").write_text(text)
    assert albedos(ht.load(tmp_path / "a.obj").world)[:3] == pytest.approx([1, 0.7, 0.5])
