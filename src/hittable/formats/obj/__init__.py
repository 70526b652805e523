"""Wavefront OBJ gives a mesh for each object (`o`) and material. Groups (`g`) do not divide a mesh.

With one object and one material, the mesh keeps the file's order, so a hit's `primitive` leads back to its face. A face
of n corners gives n - 2 triangles. A vertex with several normals or UVs has its copies after all the others.

A face without normals is flat, unless it is in a smoothing group, where normals are averaged by angle. A missing UV is
0. Vertex colours, from `v x y z r g b` or ZBrush's `#MRGB`, are sRGB, from 0 to 1 or in whole numbers up to 255. A
missing one is white under a material, and otherwise grey. Lines become a `Curve` whose radius is at most 1/500 of the
model's diagonal, and a file of vertices alone is a point cloud.
"""
