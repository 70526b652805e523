"""Writers of small model files, and what the tests of their readers share."""

import base64
import io
import json
import struct

import numpy as np
import PIL.Image

import hittable as ht
from hittable.geometry.transform import IDENTITY

SQUARE = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
SQUARE_TRIANGLES = [[[0, 0, 0], [1, 0, 0], [1, 1, 0]], [[0, 0, 0], [1, 1, 0], [0, 1, 0]]]
RED, GREEN, BLUE, YELLOW = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0)
FOUR_COLORS = 255 * np.uint8([[RED, GREEN], [BLUE, YELLOW]])  # top row first

_COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}


def png(pixels):
    file = io.BytesIO()
    PIL.Image.fromarray(np.uint8(pixels)).save(file, "png")
    return file.getvalue()


def saved(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def triangles(world):
    """(N, 3, 3) corners, in the world's frame."""
    placed = [mesh.vertices[mesh.faces] @ matrix[:3, :3].T + matrix[:3, 3] for mesh, matrix in world._leaves(IDENTITY)]
    return np.concatenate(placed)


def area_vectors(world):
    a, b, c = triangles(world).transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2


def area(world):
    return np.linalg.norm(area_vectors(world), axis=1).sum()


def hit_at(scene, x=0.5, y=0.25):
    return scene.world.hit(ht.Ray((x, y, 5), (0, 0, -1)))


def field_at(scene, name, x=0.5, y=0.25):
    """A field of the material under a point, with its textures evaluated."""
    hit = hit_at(scene, x, y)

    def evaluated(value):
        if not isinstance(value, ht.Texture):
            return value
        return value._replace(factor=evaluated(value.factor)).value_at(hit)

    return evaluated(getattr(hit.material, name))


def binary_stl(corners, header=b"", attributes=None, count=None):
    records = [
        struct.pack("<12fH", 0, 0, 0, *np.ravel(triangle), attributes[k] if attributes else 0)
        for k, triangle in enumerate(corners)
    ]
    return header.ljust(80) + struct.pack("<I", len(corners) if count is None else count) + b"".join(records)


def text_stl(corners, name=""):
    loops = ["".join("  vertex {} {} {}\n".format(*corner) for corner in triangle) for triangle in corners]
    facets = "".join(f"facet normal 0 0 0\n outer loop\n{loop} endloop\nendfacet\n" for loop in loops)
    return f"solid {name}\n{facets}endsolid {name}\n"


def ply(encoding, elements, comments=()):
    """`elements` maps each name to its properties, such as "list uint8 int32 vertex_indices", and its rows."""
    header, body = ["ply", f"format {encoding} 1.0", *(f"comment {comment}" for comment in comments)], b""
    order = ">" if "big" in encoding else "<"
    for name, (properties, rows) in elements.items():
        header += [f"element {name} {len(rows)}", *(f"property {declared}" for declared in properties)]
        for row in rows:
            typed = []
            for declared, value in zip(map(str.split, properties), row, strict=True):
                if declared[0] == "list":
                    typed += [(declared[1], len(value)), *((declared[2], x) for x in value)]
                else:
                    typed.append((declared[0], value))
            if encoding == "ascii":
                body += " ".join(str(value) for _, value in typed).encode() + b"\n"
            else:
                body += b"".join(np.array(x, np.dtype(kind).newbyteorder(order)).tobytes() for kind, x in typed)
    return "\n".join([*header, "end_header\n"]).encode() + body


class Gltf(dict):
    """A unit square facing +Z, with texture coordinates that show an image upright, to be changed and saved."""

    def __init__(self, material=None):
        super().__init__(asset={"version": "2.0"}, scenes=[{"nodes": [0]}], nodes=[{"mesh": 0}])
        self.data = b""
        self.attributes = {"POSITION": self.accessor(SQUARE)}
        self.attributes["TEXCOORD_0"] = self.accessor([[0, 1], [1, 1], [1, 0], [0, 0]])
        self.primitive = {"attributes": self.attributes, "indices": self.accessor([0, 1, 2, 0, 2, 3], "uint16")}
        self["meshes"] = [{"primitives": [self.primitive]}]
        if material is not None:
            self.primitive["material"] = self.add("materials", material)

    def add(self, array, item):
        self.setdefault(array, []).append(item)
        return len(self[array]) - 1

    def view(self, data, **more):
        index = self.add("bufferViews", {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data), **more})
        self.data += data + bytes(-len(data) % 4)
        return index

    def accessor(self, rows, dtype="float32", **more):
        array = np.array(rows, dtype)
        kind = "SCALAR" if array.ndim == 1 else "MAT4" if array.shape[1] == 16 else f"VEC{array.shape[1]}"
        described = {"componentType": _COMPONENTS[dtype], "count": len(array), "type": kind}
        return self.add("accessors", {"bufferView": self.view(array.tobytes()), **described, **more})

    def texture(self, pixels, **sampler):
        image = self.add("images", {"bufferView": self.view(png(pixels)), "mimeType": "image/png"})
        return self.add("textures", {"source": image, "sampler": self.add("samplers", {"magFilter": 9728, **sampler})})

    def node(self, **node):
        self["scenes"][0]["nodes"].append(self.add("nodes", node))

    def animate(self, path, times, values, interpolation="LINEAR", node=0, dtype="float32", name=None):
        """Add a channel to the animation of this name."""
        named = [animation for animation in self.get("animations", ()) if animation["name"] == name]
        animation = named[0] if named else {"name": name, "samplers": [], "channels": []}
        if not named:
            self.add("animations", animation)
        keys = {"input": self.accessor(times), "output": self.accessor(values, dtype, normalized=dtype != "float32")}
        animation["channels"].append({"sampler": len(animation["samplers"]), "target": {"node": node, "path": path}})
        animation["samplers"].append(keys | {"interpolation": interpolation})

    def text(self):
        uri = "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return json.dumps({"buffers": [{"byteLength": len(self.data), "uri": uri}], **self})

    def glb(self):
        text = json.dumps({"buffers": [{"byteLength": len(self.data)}], **self}).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.data), b"BIN\0")
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks) + len(self.data)) + chunks + self.data

    def load(self, folder, **options):
        return ht.load(saved(folder / "model.glb", self.glb()), **options)
