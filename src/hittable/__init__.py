"""A fast ray tracer whose shapes and materials are plain Python classes."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hittable.cameras.base_camera import BaseCamera as BaseCamera
    from hittable.cameras.calibrated_camera import CalibratedCamera as CalibratedCamera
    from hittable.cameras.camera import Camera as Camera
    from hittable.cameras.orthographic_camera import OrthographicCamera as OrthographicCamera
    from hittable.cameras.panorama_camera import PanoramaCamera as PanoramaCamera
    from hittable.errors import HittableError as HittableError
    from hittable.errors import HittableWarning as HittableWarning
    from hittable.fields.color import srgb as srgb
    from hittable.fields.derived import derived as derived
    from hittable.fields.kinds import KEYWORD_ONLY as KEYWORD_ONLY
    from hittable.fields.kinds import NON_COLOR as NON_COLOR
    from hittable.fields.kinds import SPECIALIZED as SPECIALIZED
    from hittable.fields.kinds import UNTEXTURED as UNTEXTURED
    from hittable.fields.kinds import Color as Color
    from hittable.fields.kinds import Limits as Limits
    from hittable.fields.kinds import Point as Point
    from hittable.fields.kinds import Scalar as Scalar
    from hittable.fields.kinds import Vector as Vector
    from hittable.fields.table import Table as Table
    from hittable.formats.load import load as load
    from hittable.formats.xml.saving.save import save as save
    from hittable.geometry.csg.difference import Difference as Difference
    from hittable.geometry.csg.intersection import Intersection as Intersection
    from hittable.geometry.csg.union import Union as Union
    from hittable.geometry.group import Group as Group
    from hittable.geometry.hittable import Hittable as Hittable
    from hittable.geometry.instance import Instance as Instance
    from hittable.geometry.mesh.mesh import Mesh as Mesh
    from hittable.geometry.shape import Shape as Shape
    from hittable.geometry.shapes.box import Box as Box
    from hittable.geometry.shapes.capsule import Capsule as Capsule
    from hittable.geometry.shapes.cone import Cone as Cone
    from hittable.geometry.shapes.cylinder import Cylinder as Cylinder
    from hittable.geometry.shapes.disk import Disk as Disk
    from hittable.geometry.shapes.implicit import Implicit as Implicit
    from hittable.geometry.shapes.plane import Plane as Plane
    from hittable.geometry.shapes.quad import Quad as Quad
    from hittable.geometry.shapes.sphere import Sphere as Sphere
    from hittable.geometry.shapes.torus import Torus as Torus
    from hittable.geometry.shapes.triangle import Triangle as Triangle
    from hittable.images.animation import save_animation as save_animation
    from hittable.images.image import Image as Image
    from hittable.kernel.hit import Hit as Hit
    from hittable.kernel.ray import Ray as Ray
    from hittable.kernel.scatter import Scatter as Scatter
    from hittable.lights.background import Background as Background
    from hittable.lights.environment import Environment as Environment
    from hittable.lights.light import Light as Light
    from hittable.lights.point_light import PointLight as PointLight
    from hittable.lights.sky import Sky as Sky
    from hittable.lights.spot_light import SpotLight as SpotLight
    from hittable.lights.studio import Studio as Studio
    from hittable.lights.sun_light import SunLight as SunLight
    from hittable.materials.conductor import Conductor as Conductor
    from hittable.materials.dielectric import Dielectric as Dielectric
    from hittable.materials.emissive import Emissive as Emissive
    from hittable.materials.lambertian import Lambertian as Lambertian
    from hittable.materials.material import Material as Material
    from hittable.materials.metal import Metal as Metal
    from hittable.materials.phong import Phong as Phong
    from hittable.materials.plastic import Plastic as Plastic
    from hittable.materials.principled import Principled as Principled
    from hittable.materials.shadow_catcher import ShadowCatcher as ShadowCatcher
    from hittable.queries.hits import Crossings as Crossings
    from hittable.queries.hits import Hits as Hits
    from hittable.queries.ray_caster import RayCaster as RayCaster
    from hittable.rendering.frames import render_frames as render_frames
    from hittable.rendering.render import render as render
    from hittable.scene.scene import Scene as Scene
    from hittable.textures.bitmap import Bitmap as Bitmap
    from hittable.textures.checker import Checker as Checker
    from hittable.textures.noise import Noise as Noise
    from hittable.textures.texels import ImageFile as ImageFile
    from hittable.textures.texture import Texture as Texture
    from hittable.textures.vertex_color import VertexColor as VertexColor

# Each name is imported on first use, so that `hittable --help` need not wait for NumPy.
# Each name is imported when it is first used, so that `hittable --help` need not load NumPy and LLVM.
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
    "Crossings": "queries.hits",
    "Cylinder": "geometry.shapes.cylinder",
    "Dielectric": "materials.dielectric",
    "Difference": "geometry.csg.difference",
    "Disk": "geometry.shapes.disk",
    "Emissive": "materials.emissive",
    "Environment": "lights.environment",
    "Group": "geometry.group",
    "Hit": "kernel.hit",
    "Hits": "queries.hits",
    "Hittable": "geometry.hittable",
    "HittableError": "errors",
    "HittableWarning": "errors",
    "Image": "images.image",
    "ImageFile": "textures.texels",
    "Implicit": "geometry.shapes.implicit",
    "Instance": "geometry.instance",
    "Intersection": "geometry.csg.intersection",
    "KEYWORD_ONLY": "fields.kinds",
    "Lambertian": "materials.lambertian",
    "Light": "lights.light",
    "Limits": "fields.kinds",
    "Material": "materials.material",
    "Mesh": "geometry.mesh.mesh",
    "Metal": "materials.metal",
    "NON_COLOR": "fields.kinds",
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
    "RayCaster": "queries.ray_caster",
    "SPECIALIZED": "fields.kinds",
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
    "UNTEXTURED": "fields.kinds",
    "Union": "geometry.csg.union",
    "Vector": "fields.kinds",
    "VertexColor": "textures.vertex_color",
    "derived": "fields.derived",
    "load": "formats.load",
    "render": "rendering.render",
    "render_frames": "rendering.frames",
    "save": "formats.xml.saving.save",
    "save_animation": "images.animation",
    "srgb": "fields.color",
}

if not TYPE_CHECKING:  # a type checker that saw __getattr__ would accept any misspelt name
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
