"""Ray intersection with shapes and triangles, and the surface at a hit."""
