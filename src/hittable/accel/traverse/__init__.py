"""BVH traversal, instancing and CSG."""
