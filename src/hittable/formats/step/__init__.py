"""STEP (ISO 10303-21) gives an `Instance` for each occurrence of a part, even one that is kept in another file.

Open CASCADE tessellates the faces, in float32, to 1% of each edge's size and about 64 segments to a circle. They keep
their colours and transparency. Annotations are not shown.
"""
