"""Stanford PLY: meshes and point clouds."""

from hittable.formats.ply.geometry import read_ply, read_textured_ply

__all__ = ["read_ply", "read_textured_ply"]
