"""A glTF file's container: its JSON, and the bytes that the JSON refers to."""

import binascii
import json
import re
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

from numpy.typing import NDArray

from hittable.errors import FileError
from hittable.files import reading
from hittable.formats.gltf.json_object import JsonObject
from hittable.formats.gltf.meshopt import compression_of, decoded, decoded_size
from hittable.formats.import_log import ImportLog
from hittable.formats.model_text import codec_of
from hittable.formats.referenced_files import find_file

FREE_BYTES = 2**28
MAX_GROWTH = 64
"""The arrays made from a file may take `FREE_BYTES`, plus this many times the size of its buffers."""

_MATERIALS = """transmission volume ior specular clearcoat sheen anisotropy iridescence emissive_strength unlit variants
    pbrSpecularGlossiness"""
_SUPPORTED = {
    *(f"KHR_materials_{name}" for name in _MATERIALS.split()),
    *("KHR_lights_punctual", "KHR_texture_transform", "KHR_mesh_quantization", "KHR_node_visibility"),
    *("EXT_mesh_gpu_instancing", "EXT_texture_webp", "KHR_texture_basisu"),
    *("KHR_draco_mesh_compression", "KHR_meshopt_compression", "EXT_meshopt_compression"),
    *("KHR_xmp", "KHR_xmp_json_ld"),  # metadata, which does not show
}


class Document:
    def __init__(self, path: Path, log: ImportLog) -> None:
        self.path, self.log = path, log
        with reading(path):
            contents = path.read_bytes()
        text, self._chunk = _chunks(path, contents) if contents.startswith(b"glTF") else (contents, None)
        self.root = JsonObject(path, "", _parsed(path, text))
        self.decompressed: dict[str, NDArray[Any]] = {}  # the values of accessors, by their places
        self._buffers: dict[str, memoryview] = {}
        self._decoded_views: dict[str, memoryview] = {}
        self._budget, self._spent = FREE_BYTES, 0
        self._check_features()

    def follow(self, entry: JsonObject, key: str, array: str) -> JsonObject:
        return entry.follow(key, self.root, array)

    def reserve(self, entry: JsonObject, size: int) -> None:
        """Charge the memory budget before allocating: a few bytes of JSON can ask for any number of zeros or copies."""
        self._spent += size
        if self._spent > self._budget:
            limit = f"{FREE_BYTES >> 20} MB plus {MAX_GROWTH} times the size of its buffers"
            entry.refuse(f"the file's arrays would pass the limit of {limit}")

    def renew_budget(self) -> None:
        """Start the count again, for the arrays of a pose that replaces another."""
        self._spent = sum(map(len, self._decoded_views.values()))

    def view(self, view: JsonObject) -> memoryview:
        """Return the bytes of a buffer view."""
        if not (compression := compression_of(view)):
            return self._range(view)
        if view.place not in self._decoded_views:
            data = self._range(compression)
            self.reserve(compression, decoded_size(view))
            self._decoded_views[view.place] = decoded(compression, data)
        return self._decoded_views[view.place]

    def source(self, entry: JsonObject) -> bytes | Path | None:
        """Return the bytes that a `uri` holds or the path that it names; None for a missing file."""
        uri = entry.text("uri")
        if uri[:5].lower() != "data:":
            if re.match(r"//|(?:https?|ftp|file|blob):", uri, re.IGNORECASE):
                entry.refuse(f"{uri[:200]!r} is a URL; only local files are read")
            # Some exporters do not escape, so a % may stand for itself.
            return find_file(self.path, unquote(uri), entry.title) or find_file(self.path, uri, entry.title)
        kind, _, payload = uri.partition(",")
        try:
            data = unquote_to_bytes(payload)
            if kind.lower().endswith(";base64"):
                bare = data.translate(bytes.maketrans(b"-_", b"+/"), b" \t\r\n=")
                return binascii.a2b_base64(bare + b"=" * (-len(bare) % 4), strict_mode=True)
        except ValueError as error:
            entry.refuse(f"its data URI is damaged: {error}")
        return data

    def _range(self, view: JsonObject) -> memoryview:
        data = self._buffer(self.follow(view, "buffer", "buffers"))
        start = view.integer("byteOffset", 0)
        end = start + view.integer("byteLength")
        if end > len(data):
            view.refuse(f"it promises {end:,} bytes, but its buffer holds {len(data):,}")
        return data[start:end]

    def _buffer(self, buffer: JsonObject) -> memoryview:
        if buffer.place not in self._buffers:
            length = buffer.integer("byteLength")
            data = self._contents(buffer, length)
            if len(data) < length:
                buffer.refuse(f"it promises {length:,} bytes, but holds {len(data):,}")
            self._buffers[buffer.place] = data[:length]
            self._budget += MAX_GROWTH * length
        return self._buffers[buffer.place]

    def _contents(self, buffer: JsonObject, length: int) -> memoryview:
        if "uri" not in buffer and buffer.place == "buffers[0]" and self._chunk is not None:
            return self._chunk
        source = self.source(buffer)
        if source is None:
            buffer.refuse(f"there is no file {buffer.text('uri')[:200]!r}")
        if isinstance(source, bytes):
            return memoryview(source)
        with reading(source), source.open("rb") as file:
            return memoryview(file.read(min(length, source.stat().st_size)))

    def _check_features(self) -> None:
        if "asset" not in self.root:
            self.root.refuse("it is not glTF, which has an 'asset'")
        asset = self.root.child("asset")
        version = asset.text("version")
        if version.partition(".")[0] != "2" or asset.text("minVersion", "2.0") != "2.0":
            asset.refuse(f"it needs glTF {asset.text('minVersion', version)[:20]!r}, and only 2.0 is read")
        if lacking := [repr(name[:80]) for name in self.root.texts("extensionsRequired") if name not in _SUPPORTED]:
            self.root.refuse(f"it requires {', '.join(lacking[:8])}, which is not supported")
        for name in self.root.texts("extensionsUsed"):
            if name not in _SUPPORTED:
                self.log.add(f"the extension {name[:80]!r} is not supported, and is ignored")


def json_text(path: Path) -> str:
    """Return a file's JSON as text, without reading a binary chunk, which always comes after it."""
    with path.open("rb") as file:
        start = file.read(20)
        is_binary = start.startswith(b"glTF")
        size = min(int.from_bytes(start[12:16], "little"), path.stat().st_size)
        text = file.read(size) if is_binary else start + file.read()
    return text.decode(*codec_of(text))


def _chunks(path: Path, contents: bytes) -> tuple[bytes, memoryview | None]:
    """Split a .glb file into its JSON and its binary chunk."""
    if len(contents) < 20:
        raise FileError(f"{path}: it ends within its header")
    version, length = struct.unpack_from("<II", contents, 4)
    if version != 2:
        raise FileError(f"{path}: it is binary glTF of version {version}, and only 2 is read")
    if length > len(contents):
        raise FileError(f"{path}: the header promises {length:,} bytes, but the file holds {len(contents):,}")
    chunks: dict[bytes, memoryview] = {}
    position = 12
    while position + 8 <= length and b"BIN\0" not in chunks:
        size, kind = struct.unpack_from("<I4s", contents, position)
        if position + 8 + size > len(contents):
            raise FileError(f"{path}, byte {position}: a chunk promises {size:,} bytes, more than the file holds")
        chunks.setdefault(kind, memoryview(contents)[position + 8 : position + 8 + size])
        position += 8 + size
    if b"JSON" not in chunks:
        raise FileError(f"{path}: it has no JSON chunk")
    return bytes(chunks[b"JSON"]).rstrip(b"\0"), chunks.get(b"BIN\0")


def _parsed(path: Path, text: bytes) -> dict[str, object]:
    try:
        root = json.loads(text.decode(*codec_of(text)), strict=False)
    except json.JSONDecodeError as error:
        raise FileError(f"{path}, line {error.lineno}, column {error.colno}: it is not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise FileError(f"{path}: its JSON is nested too deeply, or has a number that is too long") from None
    if not isinstance(root, dict):
        raise FileError(f"{path}: it is not glTF, whose JSON is an object")
    return root
