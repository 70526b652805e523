"""Stanford PLY may be text, or binary in either byte order.

Each `comment TextureFile NAME` gives a texture, which replaces the colours. A file without faces is a point cloud.
Points without a `radius` are sized to close the gaps between neighbours, up to 2% of the cloud's diagonal, and those
without colours show their `intensity`.
"""
