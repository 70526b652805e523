"""glTF's buffer views that are compressed with meshoptimizer."""

from hittable.extras import install_advice
from hittable.formats.gltf.json_object import JsonObject

_MODES = ("ATTRIBUTES", "TRIANGLES", "INDICES")
_FILTERS = ("NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR")


def compression_of(view: JsonObject) -> JsonObject:
    return view.extension("KHR_meshopt_compression") or view.extension("EXT_meshopt_compression")


def decoded_size(view: JsonObject) -> int:
    compression = compression_of(view)
    size, length = compression.integer("count") * compression.integer("byteStride"), view.integer("byteLength")
    if size != length:
        compression.refuse(f"its count times its byteStride is {size:,}, but the view's byteLength is {length:,}")
    return size


def decoded(compression: JsonObject, data: memoryview) -> memoryview:
    try:
        import meshopt
    except ImportError:
        compression.refuse(f"it needs meshopt; {install_advice('gltf', only='meshopt')}")
    count, stride = compression.integer("count"), compression.integer("byteStride")
    mode, kind = compression.choice("mode", _MODES), compression.choice("filter", _FILTERS, "NONE")
    try:
        return memoryview(meshopt.decode_gltf_buffer(bytes(data), count, stride, mode, kind).tobytes())
    except (ValueError, RuntimeError, TypeError) as error:
        compression.refuse(f"its meshopt data is damaged: {str(error).splitlines()[0]}")
