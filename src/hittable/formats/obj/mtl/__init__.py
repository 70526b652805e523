"""Wavefront MTL: the materials of an OBJ file."""
