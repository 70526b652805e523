"""The node hierarchy of a glTF file's scene, and where its nodes are in a pose."""

from collections.abc import Mapping
from typing import NamedTuple

from hittable.formats.gltf.animation import Properties
from hittable.formats.gltf.document import Document
from hittable.formats.gltf.json_object import JsonObject
from hittable.formats.gltf.transforms import local_matrix
from hittable.geometry.transform import IDENTITY, Matrix


class Pose(NamedTuple):
    """Every node's world matrix, and the morph weights of those that an animation sets, by the nodes' places."""

    matrices: dict[str, Matrix]
    weights: dict[str, tuple[float, ...]]


class Hierarchy:
    """The scene's `nodes`, depth first. Those that are not hidden are also in `shown`."""

    def __init__(self, document: Document) -> None:
        self.nodes: list[JsonObject] = []
        self.shown: list[JsonObject] = []
        self._links: dict[str, tuple[str | None, Matrix]] = {}  # each node's parent, and its local matrix at rest
        pending: list[tuple[JsonObject, str | None, bool]] = [(node, None, True) for node in reversed(_roots(document))]
        while pending:
            node, parent, is_visible = pending.pop()
            if node.place in self._links:
                node.refuse("it is reached twice, by a cycle or from two parents, but nodes must form a tree")
            self.nodes.append(node)
            self._links[node.place] = parent, local_matrix(node, {})
            if is_visible := is_visible and node.extension("KHR_node_visibility").flag("visible", True):
                self.shown.append(node)
            children = node.follow_all("children", document.root, "nodes")
            pending += [(child, node.place, is_visible) for child in reversed(children)]

    def pose(self, animated: Mapping[str, Properties]) -> Pose:
        """Return the pose in which some nodes have other values than those that the file stores with them."""
        matrices: dict[str, Matrix] = {}
        for node in self.nodes:
            parent, local = self._links[node.place]
            if node.place in animated:
                local = local_matrix(node, animated[node.place])
            matrices[node.place] = (IDENTITY if parent is None else matrices[parent]) @ local
        weights = {
            place: tuple(values["weights"].tolist()) for place, values in animated.items() if "weights" in values
        }
        return Pose(matrices, weights)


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
