"""Ray intersection with shapes and triangles, and the surface interaction at a hit."""
