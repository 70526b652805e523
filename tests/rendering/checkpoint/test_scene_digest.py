"""Which changes to a scene make a checkpoint another render's."""

import numpy as np

import hittable as ht
from hittable.rendering.checkpoint.scene_digest import SceneDigest


def of(*world, **others):
    return SceneDigest().of(ht.Scene(world, **others))


def test_every_part_of_a_scene_counts():
    ball, box, red, corners = ht.Sphere(), ht.Box((0, 0, 0), (1, 1, 1)), ht.Lambertian("red"), np.identity(3)
    textures = [np.full((2, 2, 3), 1, kind) for kind in (np.uint8, np.uint16, np.float32)] + [np.identity(2)]
    worlds = [
        *(ball, box, ball | box, ball & box, ball - box, box - ball, ht.Group([ball, box])),
        *(ht.Sphere((1e7 + x, 0, 0)) for x in (0, 0.01)),
        *(ht.Sphere(corners, radii) for radii in ([1, 1, 1], [1, 2, 1])),
        *(ball.translated((x, 0, 0)) for x in (1, 2)),
        *(ball.clipped((x, 0, 0), (1, 0, 0)) for x in (0, 0.5)),
        *(ht.Group([ball], material=red, override=override) for override in (False, True)),
        *(ht.Sphere(color=ht.Bitmap(pixels)) for pixels in textures),
        *(ht.Mesh(corners, [(0, 1, 2)], **more) for more in ({}, {"normals": corners}, {"color": 0.5})),
        ht.Mesh(corners, [(0, 2, 1)]),
    ]
    others = [{"camera": ht.Camera((0, 0, 1), (0, 0, 0))}, {"background": 1}, {"background": ht.Sky()}, {"up": "z"}]
    prints = [of(world) for world in worlds] + [of(ball, **more) for more in others]
    prints.append(of(ball, lights=ht.PointLight((0, 1, 0), 1)))
    assert len(set(prints)) == len(prints)


def test_names_sharing_and_what_a_render_leaves_behind_do_not_count():
    mesh, other = (ht.Mesh(np.identity(3), [(0, 1, 2)], color=ht.Bitmap(np.identity(2)), name=name) for name in "ab")
    before = of(mesh, other)
    ht.render(mesh, size=(2, 2), samples=1)
    assert of(mesh, mesh) == before


def test_a_built_in_may_gain_a_field_and_change_its_code():
    class Sphere(ht.Sphere):
        __module__ = "hittable.geometry.moved"
        squash: float = 1.0

        def normal_at(self, point):
            return point

    assert of(Sphere(radius=2)) == of(ht.Sphere(radius=2)) != of(Sphere(radius=2, squash=0.5))


def test_naming_a_mesh_or_a_solid_anywhere_does_not_count():
    mesh, red, blue = ht.Mesh(np.identity(3), [(0, 1, 2)]), ht.Lambertian("red"), ht.Lambertian("blue")
    a, b, c = (ht.Sphere((x, 0, 0)) for x in range(3))

    def worlds(named):
        placed = named(named(named(mesh).rotated((1, 2, 3), 40)).translated((0.1, 2, 3))).scaled(0.3)
        painted = named(mesh.with_material(red)).translated((1, 0, 0)).with_material(blue)
        solids = [named(a | b) | c, a & named(b & c), named(a - b) - c, a - named(b - c)]
        return [of(world) for world in [named(mesh), named(ht.Group([a])), placed, painted, *solids]]

    assert worlds(lambda each: each.named("x")) == worlds(lambda each: each)
    assert of(a - (b - c)) != of(a - b - c)
    inner = ht.Instance(mesh, material=red, name="x")
    assert of(ht.Instance(inner, material=blue)) == of(inner) != of(ht.Instance(inner, material=blue, override=True))


def test_the_last_bits_in_which_machines_differ_do_not_count():
    def world(nudged):
        turn = np.identity(3) + (nudged(1.0) - 1) * np.tri(3)
        return ht.Mesh(nudged(np.identity(3) + 0.3), [(0, 1, 2)]).transformed(2 * turn), ht.Sphere(radius=nudged(0.3))

    assert of(*world(lambda x: np.nextafter(x, 9))) == of(*world(lambda x: x))
