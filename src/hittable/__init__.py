"""A fast ray tracer whose shapes and materials are plain Python classes."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hittable.cameras.base_camera import BaseCamera
    from hittable.cameras.camera import Camera
    from hittable.cameras.orthographic_camera import OrthographicCamera
    from hittable.errors import HittableError, HittableWarning
    from hittable.fields.color import srgb
    from hittable.fields.derived import derived
    from hittable.fields.kinds import Color, Point, Scalar, Vector
    from hittable.fields.table import Table
    from hittable.formats.load import load
    from hittable.geometry.group import Group
    from hittable.geometry.hittable import Hittable
    from hittable.geometry.implicit import Implicit
    from hittable.geometry.instance import Instance
    from hittable.geometry.mesh import Mesh
    from hittable.geometry.shape import Shape
    from hittable.geometry.shapes.box import Box
    from hittable.geometry.shapes.capsule import Capsule
    from hittable.geometry.shapes.cone import Cone
    from hittable.geometry.shapes.cylinder import Cylinder
    from hittable.geometry.shapes.disk import Disk
    from hittable.geometry.shapes.plane import Plane
    from hittable.geometry.shapes.quad import Quad
    from hittable.geometry.shapes.sphere import Sphere
    from hittable.geometry.shapes.torus import Torus
    from hittable.geometry.shapes.triangle import Triangle
    from hittable.geometry.solids.difference import Difference
    from hittable.geometry.solids.intersection import Intersection
    from hittable.geometry.solids.union import Union
    from hittable.images.image import Image
    from hittable.kernel.ray import Ray
    from hittable.kernel.scatter import Scatter
    from hittable.lights.background import Background
    from hittable.lights.sky import Sky
    from hittable.materials.dielectric import Dielectric
    from hittable.materials.emissive import Emissive
    from hittable.materials.lambertian import Lambertian
    from hittable.materials.material import Material
    from hittable.materials.metal import Metal
    from hittable.rendering.render import render
    from hittable.scene.scene import Scene
    from hittable.tracing.ray_caster import RayCaster

__all__ = [
    "Background",
    "BaseCamera",
    "Box",
    "Camera",
    "Capsule",
    "Color",
    "Cone",
    "Cylinder",
    "Dielectric",
    "Difference",
    "Disk",
    "Emissive",
    "Group",
    "Hittable",
    "HittableError",
    "HittableWarning",
    "Image",
    "Implicit",
    "Instance",
    "Intersection",
    "Lambertian",
    "Material",
    "Mesh",
    "Metal",
    "OrthographicCamera",
    "Plane",
    "Point",
    "Quad",
    "Ray",
    "RayCaster",
    "Scalar",
    "Scatter",
    "Scene",
    "Shape",
    "Sky",
    "Sphere",
    "Table",
    "Torus",
    "Triangle",
    "Union",
    "Vector",
    "derived",
    "load",
    "render",
    "srgb",
]

# Each name is imported on first use, so that `hittable --help` need not wait for NumPy.
_MODULES = {
    "Background": "lights.background",
    "BaseCamera": "cameras.base_camera",
    "Box": "geometry.shapes.box",
    "Camera": "cameras.camera",
    "Capsule": "geometry.shapes.capsule",
    "Color": "fields.kinds",
    "Cone": "geometry.shapes.cone",
    "Cylinder": "geometry.shapes.cylinder",
    "Dielectric": "materials.dielectric",
    "Difference": "geometry.solids.difference",
    "Disk": "geometry.shapes.disk",
    "Emissive": "materials.emissive",
    "Group": "geometry.group",
    "Hittable": "geometry.hittable",
    "HittableError": "errors",
    "HittableWarning": "errors",
    "Image": "images.image",
    "Implicit": "geometry.implicit",
    "Instance": "geometry.instance",
    "Intersection": "geometry.solids.intersection",
    "Lambertian": "materials.lambertian",
    "Material": "materials.material",
    "Mesh": "geometry.mesh",
    "Metal": "materials.metal",
    "OrthographicCamera": "cameras.orthographic_camera",
    "Plane": "geometry.shapes.plane",
    "Point": "fields.kinds",
    "Quad": "geometry.shapes.quad",
    "Ray": "kernel.ray",
    "RayCaster": "tracing.ray_caster",
    "Scalar": "fields.kinds",
    "Scatter": "kernel.scatter",
    "Scene": "scene.scene",
    "Shape": "geometry.shape",
    "Sky": "lights.sky",
    "Sphere": "geometry.shapes.sphere",
    "Table": "fields.table",
    "Torus": "geometry.shapes.torus",
    "Triangle": "geometry.shapes.triangle",
    "Union": "geometry.solids.union",
    "Vector": "fields.kinds",
    "derived": "fields.derived",
    "load": "formats.load",
    "render": "rendering.render",
    "srgb": "fields.color",
}

if not TYPE_CHECKING:  # a type checker that saw __getattr__ would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
