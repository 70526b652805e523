"""What is kept from one frame to the next, and what is let go."""

import gc
import weakref

import numpy as np
from meshes import ball

import hittable as ht
from hittable.accel.build import mesh_bvh
from hittable.compiler.targets import kernels
from hittable.images import image_table


def test_a_new_frame_builds_no_mesh_bvh_reads_no_texture_and_compiles_nothing(tmp_path, monkeypatch):
    ht.Image(np.ones((4, 8, 3))).save(tmp_path / "sky.hdr")
    mesh = ball(2)

    def frame(k):
        world = [mesh.rotated((1, 1, 0), 10 * k).translated((x, 0, k)).named(str(x)) for x in (-2, 2)]
        camera = ht.CalibratedCamera.looking_at([[9, 0, 3.5], [0, 9, 3.5], [0, 0, 1]], (8, 8), (k, 1, 9))
        scene = ht.Scene(world, camera, ht.Environment(tmp_path / "sky.hdr", rotation=k))
        assert ht.render(scene, samples=1, seed=k, passes=["albedo", "object_id"]).mask("2").any()
        return weakref.ref(world[0]), weakref.ref(camera)

    frame(1)
    for module, name in ((mesh_bvh, "_mesh_bvh"), (image_table, "read_image"), (kernels, "translate")):
        monkeypatch.setattr(module, name, None)
    references = frame(2)
    gc.collect()
    assert [reference() for reference in references] == [None, None]
