"""glTF primitives that are compressed with Draco."""

import numpy as np
from numpy.typing import NDArray

from hittable.formats.gltf.document import Document
from hittable.formats.gltf.json_object import JsonObject


def decompress(document: Document, primitive: JsonObject) -> NDArray[np.integer] | None:
    """Give the document the values of a compressed primitive's accessors, and return its triangles' indices.

    Returns None if the primitive is not compressed, or is a cloud of points.
    """
    extension = primitive.extension("KHR_draco_mesh_compression")
    if not extension:
        return None
    import DracoPy

    data = bytes(document.view(document.follow(extension, "bufferView", "bufferViews")))
    try:
        mesh = DracoPy.decode(data)
    except (DracoPy.FileTypeException, ValueError, TypeError, MemoryError):
        extension.refuse("its Draco data is damaged")
    columns = {attribute["unique_id"]: attribute["data"] for attribute in mesh.attributes}
    attributes, numbers = primitive.child("attributes"), extension.child("attributes")
    for name in (name for name in numbers if name in attributes):
        if columns.get(number := numbers.integer(name)) is None:
            numbers.refuse(f"the Draco data has no attribute {number}")
        document.decompressed[document.follow(attributes, name, "accessors").place] = columns[number]
    return np.ravel(mesh.faces) if isinstance(mesh, DracoPy.DracoMesh) else None
