"""Reads a `trimesh.Trimesh` by its attributes, so that trimesh need not be installed."""

from typing import Any

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.color import srgb
from hittable.fields.wording import brief
from hittable.materials.lambertian import Lambertian
from hittable.textures.bitmap import Bitmap


def trimesh_arguments(mesh: Any, with_material: bool) -> dict[str, Any]:
    """Returns the arguments of `Mesh` for a trimesh, with or without its material."""
    if not (hasattr(mesh, "vertices") and hasattr(mesh, "faces")):
        hint = "; join a scene's meshes with its to_mesh(), or open the file with load" * hasattr(mesh, "geometry")
        raise InvalidValueError(f"Mesh.from_trimesh: mesh must have vertices and faces, not be {brief(mesh)}{hint}")
    arguments = {"vertices": mesh.vertices, "faces": mesh.faces}
    visual: Any = getattr(mesh, "visual", None)
    kind = getattr(visual, "kind", None)
    if kind == "vertex":
        arguments["colors"] = srgb(visual.vertex_colors)
    elif kind == "face" and with_material:
        arguments["material"] = Lambertian(srgb(visual.face_colors))
    elif kind == "texture":
        if has_uvs := visual.uv is not None and len(visual.uv) > 0:
            arguments["uvs"] = np.asarray(visual.uv)[:, :2]
        if with_material:
            arguments["material"] = _material_of(visual.material, has_uvs)
    return arguments


def _material_of(material: Any, has_uvs: bool) -> Lambertian | None:
    """Converts a trimesh material. Its linear factors are bytes, and an MTL texture's grey one is made up."""
    if hasattr(material, "baseColorTexture"):
        image, levels = material.baseColorTexture, material.baseColorFactor
    else:
        image = getattr(material, "image", None)
        levels = getattr(material, "diffuse", None) if image is None else None
    factor = 1.0 if levels is None else np.asarray(levels)[:3] / 255
    if image is not None and has_uvs:
        return Lambertian(Bitmap(np.asarray(image.convert("RGB")), factor=factor))
    return None if levels is None else Lambertian(factor)
