"""A fast ray tracer whose shapes and materials are plain Python classes."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hittable.cameras.base_camera import BaseCamera
    from hittable.cameras.calibrated_camera import CalibratedCamera
    from hittable.cameras.camera import Camera
    from hittable.cameras.orthographic_camera import OrthographicCamera
    from hittable.cameras.panorama_camera import PanoramaCamera
    from hittable.errors import HittableError, HittableWarning
    from hittable.fields.color import srgb
    from hittable.fields.derived import derived
    from hittable.fields.kinds import Color, Point, Scalar, Vector
    from hittable.fields.table import Table
    from hittable.formats.load import load
    from hittable.formats.saving.save import save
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
    from hittable.images.animation import save_animation
    from hittable.images.image import Image
    from hittable.kernel.ray import Ray
    from hittable.kernel.scatter import Scatter
    from hittable.lights.background import Background
    from hittable.lights.environment import Environment
    from hittable.lights.light import Light
    from hittable.lights.point_light import PointLight
    from hittable.lights.sky import Sky
    from hittable.lights.spot_light import SpotLight
    from hittable.lights.studio import Studio
    from hittable.lights.sun_light import SunLight
    from hittable.materials.conductor import Conductor
    from hittable.materials.dielectric import Dielectric
    from hittable.materials.emissive import Emissive
    from hittable.materials.lambertian import Lambertian
    from hittable.materials.material import Material
    from hittable.materials.metal import Metal
    from hittable.materials.phong import Phong
    from hittable.materials.plastic import Plastic
    from hittable.materials.principled import Principled
    from hittable.materials.shadow_catcher import ShadowCatcher
    from hittable.rendering.frames import render_frames
    from hittable.rendering.render import render
    from hittable.scene.scene import Scene
    from hittable.textures.bitmap import Bitmap
    from hittable.textures.checker import Checker
    from hittable.textures.noise import Noise
    from hittable.textures.texture import Texture
    from hittable.textures.vertex_color import VertexColor
    from hittable.tracing.ray_caster import RayCaster

__all__ = [
    "Background",
    "BaseCamera",
    "Bitmap",
    "Box",
    "CalibratedCamera",
    "Camera",
    "Capsule",
    "Checker",
    "Color",
    "Conductor",
    "Cone",
    "Cylinder",
    "Dielectric",
    "Difference",
    "Disk",
    "Emissive",
    "Environment",
    "Group",
    "Hittable",
    "HittableError",
    "HittableWarning",
    "Image",
    "Implicit",
    "Instance",
    "Intersection",
    "Lambertian",
    "Light",
    "Material",
    "Mesh",
    "Metal",
    "Noise",
    "OrthographicCamera",
    "PanoramaCamera",
    "Phong",
    "Plane",
    "Plastic",
    "Point",
    "PointLight",
    "Principled",
    "Quad",
    "Ray",
    "RayCaster",
    "Scalar",
    "Scatter",
    "Scene",
    "ShadowCatcher",
    "Shape",
    "Sky",
    "Sphere",
    "SpotLight",
    "Studio",
    "SunLight",
    "Table",
    "Texture",
    "Torus",
    "Triangle",
    "Union",
    "Vector",
    "VertexColor",
    "derived",
    "load",
    "render",
    "render_frames",
    "save",
    "save_animation",
    "srgb",
]

# Each name is imported on first use, so that `hittable --help` need not wait for NumPy.
_MODULES = {
    "Background": "lights.background",
    "BaseCamera": "cameras.base_camera",
    "Bitmap": "textures.bitmap",
    "Box": "geometry.shapes.box",
    "CalibratedCamera": "cameras.calibrated_camera",
    "Camera": "cameras.camera",
    "Capsule": "geometry.shapes.capsule",
    "Checker": "textures.checker",
    "Color": "fields.kinds",
    "Conductor": "materials.conductor",
    "Cone": "geometry.shapes.cone",
    "Cylinder": "geometry.shapes.cylinder",
    "Dielectric": "materials.dielectric",
    "Difference": "geometry.solids.difference",
    "Disk": "geometry.shapes.disk",
    "Emissive": "materials.emissive",
    "Environment": "lights.environment",
    "Group": "geometry.group",
    "Hittable": "geometry.hittable",
    "HittableError": "errors",
    "HittableWarning": "errors",
    "Image": "images.image",
    "Implicit": "geometry.implicit",
    "Instance": "geometry.instance",
    "Intersection": "geometry.solids.intersection",
    "Lambertian": "materials.lambertian",
    "Light": "lights.light",
    "Material": "materials.material",
    "Mesh": "geometry.mesh",
    "Metal": "materials.metal",
    "Noise": "textures.noise",
    "OrthographicCamera": "cameras.orthographic_camera",
    "PanoramaCamera": "cameras.panorama_camera",
    "Phong": "materials.phong",
    "Plane": "geometry.shapes.plane",
    "Plastic": "materials.plastic",
    "Point": "fields.kinds",
    "PointLight": "lights.point_light",
    "Principled": "materials.principled",
    "Quad": "geometry.shapes.quad",
    "Ray": "kernel.ray",
    "RayCaster": "tracing.ray_caster",
    "Scalar": "fields.kinds",
    "Scatter": "kernel.scatter",
    "Scene": "scene.scene",
    "ShadowCatcher": "materials.shadow_catcher",
    "Shape": "geometry.shape",
    "Sky": "lights.sky",
    "Sphere": "geometry.shapes.sphere",
    "SpotLight": "lights.spot_light",
    "Studio": "lights.studio",
    "SunLight": "lights.sun_light",
    "Table": "fields.table",
    "Texture": "textures.texture",
    "Torus": "geometry.shapes.torus",
    "Triangle": "geometry.shapes.triangle",
    "Union": "geometry.solids.union",
    "Vector": "fields.kinds",
    "VertexColor": "textures.vertex_color",
    "derived": "fields.derived",
    "load": "formats.load",
    "render": "rendering.render",
    "render_frames": "rendering.frames",
    "save": "formats.saving.save",
    "save_animation": "images.animation",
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
