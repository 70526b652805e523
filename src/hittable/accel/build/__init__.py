"""Building BVHs and the other acceleration structures."""
