"""Converting a glTF file to a scene, in any pose. Each node with a mesh becomes an instance of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hittable.cameras.base_camera import BaseCamera
from hittable.formats.gltf.animation import Animation
from hittable.formats.gltf.cameras import camera_at
from hittable.formats.gltf.deformation import Deformation, Skin, morph_weights, read_skin
from hittable.formats.gltf.document import Document
from hittable.formats.gltf.json_object import JsonObject
from hittable.formats.gltf.lights import exposure_for, light_at, scaled_lights
from hittable.formats.gltf.meshes import Meshes, MeshPart
from hittable.formats.gltf.motion import deforming, follows, moving_cameras, steps
from hittable.formats.gltf.nodes import Hierarchy, Pose
from hittable.formats.gltf.transforms import instance_count, instance_matrices
from hittable.formats.import_log import reading_model
from hittable.formats.model_text import printable
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.transform import Matrix
from hittable.lights.light import Light
from hittable.scene.scene import Scene

MAX_INSTANCES = 2**22


class PlacedMesh(NamedTuple):
    """A node's mesh, deformed as in a pose, with the (N, 4, 4) world matrices of its instances."""

    node: JsonObject
    name: str | None
    part: MeshPart
    matrices: Matrix


class Model:
    """A parsed file. Its scenes share their materials, their textures and the meshes that are the same in them."""

    def __init__(self, document: Document, variant: str | int | None) -> None:
        self.document, self.hierarchy, self._meshes = document, Hierarchy(document), Meshes(document, variant)
        self._mesh_nodes = [node for node in self.hierarchy.shown if "mesh" in node]
        if (total := sum(instance_count(document, node) for node in self._mesh_nodes)) > MAX_INSTANCES:
            document.root.refuse(f"it has {total:,} instances, and the limit is {MAX_INSTANCES:,}")

    def scene(self, pose: Pose, may_be_empty: bool = False, later: Sequence[Pose] = ()) -> Scene:
        """Return the scene with its lights as strong as the file says. It `may_be_empty` where all is scaled to 0.

        later: the poses at even times up to 1. Nodes with meshes pass through them all. Vertices and cameras go
            directly to the last, and so does what a camera is fixed to, which must stay sharp.
        """
        placed, members = self.placed_meshes(pose), list[Hittable]()
        paths = (_path(node, [pose, *later]) for node in self.hierarchy.nodes if later and "camera" in node)
        cameras = [path @ np.linalg.pinv(path[0]) for path in paths if np.isfinite(path).all()]
        for (node, name, part, matrices), end in zip(
            placed, self.placed_meshes(later[-1]) if later else placed, strict=True
        ):
            with node.error_context():
                geometry = deforming(part.geometry, end.part.geometry)
                path = np.array([matrices, end.matrices])
                if later and "skin" not in node and not follows(own := _path(node, [pose, *later]), cameras):
                    path = own[:, None] @ instance_matrices(self.document, node)
                for matrix, poses in steps(path):
                    instance = Instance(geometry, matrix, part.material, name=name)
                    members.append(instance if poses is None else instance.moving(to=poses))
        if not (placed if may_be_empty else members):
            skipped = "".join(f"; {message}" for message in self.document.log.messages())
            self.document.root.refuse(f"its scene has no geometry{skipped}")
        scene = Scene(members, lights=self.lights(pose))
        scene._cameras = moving_cameras(self.cameras(pose), self.cameras(later[-1])) if later else self.cameras(pose)
        scene.camera = next(iter(scene._cameras), None)
        return scene

    def placed_meshes(self, pose: Pose) -> list[PlacedMesh]:
        """List the meshes of the nodes that are shown. All poses have the same, with their vertices in one order."""
        document, placed = self.document, []
        skins: dict[str, Skin | None] = {}
        self._meshes.start_pose()
        for node in self._mesh_nodes:
            mesh, skin = document.follow(node, "mesh", "meshes"), None
            if "skin" in node:
                entry = document.follow(node, "skin", "skins")
                if entry.place not in skins:
                    skins[entry.place] = read_skin(document, entry, pose.matrices)
                skin = skins[entry.place]
            matrix = skin.placement if skin else pose.matrices[node.place]  # a skinned mesh follows its joints alone
            weights = pose.weights.get(node.place) or morph_weights(node, mesh)
            if part := self._meshes.mesh(mesh, Deformation(weights if any(weights) else (), skin)):
                matrices = matrix @ instance_matrices(document, node)
                if not (np.abs(matrices) < 1e30).all():
                    node.refuse("its transform is not finite")
                placed.append(PlacedMesh(node, printable(node.name or mesh.name), part, matrices))
        return placed

    def lights(self, pose: Pose) -> list[Light]:
        document, lights = self.document, []
        library = document.root.extension("KHR_lights_punctual")
        for node in self.hierarchy.shown:
            if reference := node.extension("KHR_lights_punctual"):
                entry = reference.follow("light", library, "lights")
                lights.append(light_at(entry, pose.matrices[node.place], document.log))
        return [light for light in lights if light]

    def cameras(self, pose: Pose) -> tuple[BaseCamera, ...]:
        """Convert the cameras, in the order of the file's `cameras` array and not of their nodes."""
        document, nodes = self.document, [node for node in self.hierarchy.nodes if "camera" in node]
        cameras = [
            camera_at(document.follow(node, "camera", "cameras"), pose.matrices[node.place], document.log)
            for node in sorted(nodes, key=lambda node: node.integer("camera"))
        ]
        return tuple(camera for camera in cameras if camera)


def _path(node: JsonObject, poses: Sequence[Pose]) -> Matrix:
    return np.array([pose.matrices[node.place] for pose in poses])


def read_gltf(
    path: Path, variant: str | int | None = None, animation: str | int | None = None, time: float = 0.0
) -> Scene:
    """Read the scene as it is while no animation plays, or at a time in one. `Playback` is for many times."""
    with reading_model(path) as log:
        model = Model(Document(path, log), variant)
        animated = {} if animation is None else Animation.chosen(model.document, animation).properties_at(time)
        scene = model.scene(model.hierarchy.pose(animated), may_be_empty=bool(animated))
        scene.lights = scaled_lights(scene.lights, exposure_for([scene]))
        return scene
