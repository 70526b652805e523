"""Acceleration structures: BVH construction, BVH traversal and primitive intersection."""
