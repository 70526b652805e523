"""glTF 2.0, as .gltf or .glb."""

from hittable.formats.gltf.nodes import read_gltf

__all__ = ["read_gltf"]
