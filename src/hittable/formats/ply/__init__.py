"""Stanford PLY: meshes and point clouds."""
