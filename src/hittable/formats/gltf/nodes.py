"""Converting glTF's node hierarchy to a scene. Each node with a mesh becomes an instance, with its world transform."""

from pathlib import Path

import numpy as np

from hittable.cameras.base_camera import BaseCamera
from hittable.formats.gltf.cameras import camera_at
from hittable.formats.gltf.deformation import Deformation, Skin, morph_weights, read_skin
from hittable.formats.gltf.document import Document
from hittable.formats.gltf.json_object import JsonObject
from hittable.formats.gltf.lights import auto_exposed, light_at
from hittable.formats.gltf.meshes import Meshes
from hittable.formats.gltf.transforms import instance_count, instance_matrices, invertible, local_matrix
from hittable.formats.import_log import reading_model
from hittable.formats.model_text import printable
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.transform import IDENTITY, Matrix
from hittable.lights.light import Light
from hittable.scene.scene import Scene

MAX_INSTANCES = 2**22


def read_gltf(path: Path) -> Scene:
    with reading_model(path) as log:
        document = Document(path, log)
        nodes, matrices, hidden = _traverse(document)
        shown = [node for node in nodes if node.place not in hidden]
        members = _members(document, [node for node in shown if "mesh" in node], matrices)
        if not members:
            skipped = "".join(f"; {message}" for message in log.messages())
            document.root.refuse(f"its scene has no geometry{skipped}")
        scene = Scene(members, lights=auto_exposed(_lights(document, shown, matrices), members))
        scene._cameras = _cameras(document, nodes, matrices)
        scene.camera = next(iter(scene._cameras), None)
        return scene


def _roots(document: Document) -> list[JsonObject]:
    root = document.root
    if "scene" in root or root.count("scenes"):
        scene = document.follow(root, "scene", "scenes") if "scene" in root else root.item("scenes", 0)
        return list({node.place: node for node in scene.follow_all("nodes", root, "nodes")}.values())
    nodes = root.children("nodes")
    if not nodes:  # a library of meshes
        return [JsonObject(root.path, f"meshes[{index}]", {"mesh": index}) for index in range(root.count("meshes"))]
    inner = {child.place for node in nodes for child in node.follow_all("children", root, "nodes")}
    return [node for node in nodes if node.place not in inner]


def _traverse(document: Document) -> tuple[list[JsonObject], dict[str, Matrix], set[str]]:
    """Return the scene's nodes depth first, and by their places, their world matrices and which are hidden."""
    nodes, matrices, hidden = [], {}, set()
    pending = [(node, IDENTITY, True) for node in reversed(_roots(document))]
    while pending:
        node, outer, is_visible = pending.pop()
        if node.place in matrices:
            node.refuse("it is reached twice, by a cycle or from two parents, but nodes must form a tree")
        nodes.append(node)
        matrix = matrices[node.place] = outer @ local_matrix(node)
        if not (is_visible := is_visible and node.extension("KHR_node_visibility").flag("visible", True)):
            hidden.add(node.place)
        children = node.follow_all("children", document.root, "nodes")
        pending += [(child, matrix, is_visible) for child in reversed(children)]
    return nodes, matrices, hidden


def _members(document: Document, nodes: list[JsonObject], matrices: dict[str, Matrix]) -> list[Hittable]:
    if (total := sum(instance_count(document, node) for node in nodes)) > MAX_INSTANCES:
        document.root.refuse(f"it has {total:,} instances, and the limit is {MAX_INSTANCES:,}")
    meshes = Meshes(document)
    members: list[Hittable] = []
    skins: dict[str, Skin | None] = {}
    for node in nodes:
        mesh, skin = document.follow(node, "mesh", "meshes"), None
        if "skin" in node:
            entry = document.follow(node, "skin", "skins")
            if entry.place not in skins:
                skins[entry.place] = read_skin(document, entry, matrices)
            skin = skins[entry.place]
        matrix = skin.placement if skin else matrices[node.place]  # a skinned mesh follows its joints alone
        if part := meshes.mesh(mesh, Deformation(morph_weights(node, mesh), skin)):
            placements, name = matrix @ instance_matrices(document, node), printable(node.name or mesh.name)
            if not (np.abs(placements) < 1e30).all():
                node.refuse("its transform is not finite")
            with node.error_context():
                members += [Instance(part.geometry, m, part.material, name=name) for m in invertible(placements)]
    return members


def _lights(document: Document, nodes: list[JsonObject], matrices: dict[str, Matrix]) -> list[Light]:
    library, lights = document.root.extension("KHR_lights_punctual"), []
    for node in nodes:
        if reference := node.extension("KHR_lights_punctual"):
            lights.append(light_at(reference.follow("light", library, "lights"), matrices[node.place], document.log))
    return [light for light in lights if light]


def _cameras(document: Document, nodes: list[JsonObject], matrices: dict[str, Matrix]) -> tuple[BaseCamera, ...]:
    """Convert the cameras, in the order of the file's `cameras` array and not of their nodes."""
    cameras = [
        camera_at(document.follow(node, "camera", "cameras"), matrices[node.place], document.log)
        for node in sorted((node for node in nodes if "camera" in node), key=lambda node: node.integer("camera"))
    ]
    return tuple(camera for camera in cameras if camera)
