"""Wavefront MTL: the materials of an OBJ file."""

from hittable.formats.mtl.library import materials_for

__all__ = ["materials_for"]
