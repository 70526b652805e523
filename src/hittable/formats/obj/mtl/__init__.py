"""Wavefront MTL: the materials of an OBJ file."""

from hittable.formats.obj.mtl.library import materials_for

__all__ = ["materials_for"]
