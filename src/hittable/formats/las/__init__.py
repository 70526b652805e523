"""LAS and LAZ point clouds, which laspy decodes and encodes."""
