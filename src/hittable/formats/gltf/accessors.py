"""Reading glTF's accessors as arrays."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.formats.gltf.document import Document
from hittable.formats.gltf.json_object import JsonObject

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5124: "<i4", 5125: "<u4", 5126: "<f4"}
_INDEX_COMPONENTS = (5121, 5123, 5125)
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def read_accessor(document: Document, accessor: JsonObject, types: Collection[str]) -> NDArray[Any]:
    """Read an accessor as (count, components) in its stored type, where possible as a view of the buffer."""
    dtype = np.dtype(_COMPONENTS[accessor.choice("componentType", _COMPONENTS)])
    shape = accessor.integer("count"), _WIDTHS[accessor.choice("type", types)]
    if (decompressed := document.decompressed.get(accessor.place)) is not None:
        if decompressed.shape[1:] != shape[1:]:
            accessor.refuse(f"its type has {shape[1]} components, which its compressed data has not")
        return decompressed if decompressed.dtype.kind == "f" else decompressed.astype(dtype)
    sparse = accessor.child("sparse")
    values = _stored(document, accessor, dtype, shape) if "bufferView" in accessor else None
    if values is not None and not sparse:
        return values
    document.reserve(accessor, shape[0] * shape[1] * 4)
    values = np.zeros(shape, dtype) if values is None else values.copy()
    if sparse:
        count, indices = sparse.integer("count"), sparse.child("indices")
        index_type = np.dtype(_COMPONENTS[indices.choice("componentType", _INDEX_COMPONENTS)])
        rows = _stored(document, indices, index_type, (count, 1))[:, 0]
        if count and rows.max() >= len(values):
            indices.refuse(f"there is no element {rows.max()}: the accessor has {len(values):,}")
        values[rows] = _stored(document, sparse.child("values"), dtype, (count, shape[1]))
    return values


def as_floats(values: NDArray[Any], is_normalized: bool) -> NDArray[np.float32]:
    floats = values.astype(np.float32, copy=False)
    if is_normalized and values.dtype.kind != "f":
        floats = np.maximum(floats / np.float32(np.iinfo(values.dtype).max), np.float32(-1))
    return floats


def _stored(document: Document, entry: JsonObject, dtype: np.dtype[Any], shape: tuple[int, int]) -> NDArray[Any]:
    view = document.follow(entry, "bufferView", "bufferViews")
    data, offset, size = document.view(view), entry.integer("byteOffset", 0), shape[1] * dtype.itemsize
    stride = view.integer("byteStride", 0) or size
    if stride < size:
        entry.refuse(f"its elements take {size} bytes, but {view.place} has a byteStride of {stride}")
    if not shape[0]:
        return np.empty(shape, dtype)
    end = offset + (shape[0] - 1) * stride + size
    if end > len(data):
        entry.refuse(f"its {shape[0]:,} elements need {end:,} bytes, but {view.place} holds {len(data):,}")
    return np.ndarray(shape, dtype, data, offset, (stride, dtype.itemsize))
