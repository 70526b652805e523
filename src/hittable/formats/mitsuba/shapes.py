"""Mitsuba's shapes, each with the material that its BSDF, emitter and medium make together."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hittable.formats.mitsuba.bsdfs import NEUTRAL, Bsdfs
from hittable.formats.mitsuba.curves import curve_points
from hittable.formats.mitsuba.document import modern_name
from hittable.formats.mitsuba.media import Media
from hittable.formats.mitsuba.meshes import Meshes, tessellated
from hittable.formats.mitsuba.node import Node
from hittable.formats.mitsuba.spectra import SpectrumType
from hittable.formats.mitsuba.textures import Value, product, varying
from hittable.formats.mitsuba.values import affine, frame_about, is_mirror, nearest_orthogonal, uniform_scale
from hittable.formats.obj.meshes import read_obj
from hittable.geometry.curve.curve import Curve
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.mesh.mesh import Mesh
from hittable.geometry.shapes.box import Box
from hittable.geometry.shapes.cylinder import Cylinder
from hittable.geometry.shapes.disk import Disk
from hittable.geometry.shapes.quad import Quad
from hittable.geometry.shapes.sphere import Sphere
from hittable.geometry.transform import IDENTITY, Matrix
from hittable.materials.dielectric import Dielectric
from hittable.materials.emissive import Emissive
from hittable.materials.lambertian import Lambertian
from hittable.materials.material import Material
from hittable.materials.mix import Mix
from hittable.textures.texture import Texture

_UNSUPPORTED = "sdfgrid", "ellipsoids", "ellipsoidsmesh", "blender", "packed", "heightfield", "deformable"
_WITH_MTL = "is read with its MTL materials as any OBJ file is, which may look different from Mitsuba's"
# This turns our sphere until u starts where Mitsuba's does.
_SPHERE_FRAME = affine(np.array([(-1.0, 0.0, 0.0), (0.0, 0.0, 1.0), (0.0, 1.0, 0.0)]))
_CUBE = Box((-1, -1, -1), (1, 1, 1))


class Shapes:
    """Makes each shape once. `media` is None for the integrators that pass through media unchanged."""

    def __init__(self, scene: Node, media: Media | None, hides_emitters: bool) -> None:
        self._hides_emitters = hides_emitters
        self._bsdfs, self._meshes, self._media = Bsdfs(scene.within("shape")), Meshes(), media
        self._made: dict[Node, Hittable | None] = {}
        self._makers: dict[str, Callable[[Node], Hittable | None]] = {
            **dict.fromkeys(("obj", "ply", "serialized"), self._mesh),
            **dict.fromkeys(("shapegroup", "merge"), lambda node: Group(self.inside(node))),
            **dict.fromkeys(("linearcurve", "bsplinecurve", "hair"), self._curve),
            "instance": self._instance,
            "cube": self._cube,
            "rectangle": self._rectangle,
            "disk": self._disk,
            "sphere": self._sphere,
            "cylinder": self._cylinder,
        }

    def inside(self, parent: Node) -> list[Hittable]:
        """Convert the visible shapes in `parent`. A shapegroup is visible only through its instances."""
        made = (self._shape(node) for node in dict.fromkeys(parent.objects("shape")) if node.type != "shapegroup")
        return [shape for shape in made if shape is not None]

    def _shape(self, node: Node) -> Hittable | None:
        if node.type not in self._makers:
            node.unsupported("is skipped", _UNSUPPORTED, self._makers)
            return None
        if node not in self._made:
            node.ignore("silhouette_sampling_weight", "name")
            made = self._makers[node.type](node)
            self._made[node] = made if made is None or node.objects("shape") else self._in_own_frame(node, made)
        return self._made[node]

    def _in_own_frame(self, node: Node, made: Hittable) -> Hittable:
        """Add a shape's medium and scale its bumps. Mitsuba states both in the world's coordinates."""
        if isinstance(made, Group):
            return Group([self._in_own_frame(node, part) for part in made], name=made.name)
        if (material := made.material) is None:
            return made
        frame = made.transform if isinstance(made, Instance) else IDENTITY
        if "bumpmap" in node.traits or "bump" in node.traits:
            if uniform_scale(frame[:3, :3], 0.05) is None:
                node.warn("bumps under an uneven scale are steeper or flatter than in Mitsuba")
            material = _with_bumps_over(material, np.linalg.svd(frame[:3, :3], compute_uv=False)[1])
        if self._media and node.objects("medium"):
            material = self._media.filling(node, material, frame, all(map(_is_closed, made._with_descendants())))
        node.objects("medium")
        return made if material is made.material else made.with_material(material)

    def _curve(self, node: Node) -> Hittable | None:
        rows = curve_points(node)
        if node.traits:
            node.warn(f"textures and anisotropy lie otherwise on {node.title} than in Mitsuba")
        return _made(node, Curve, rows[:, :3], rows[:, 3], smooth=False, material=self._material(node, False))

    def _instance(self, node: Node) -> Hittable | None:
        group = node.only("shape")
        if group is None or group.type != "shapegroup":
            raise node.element.error("an instance needs a <ref> to a shapegroup")
        return _made(node, Instance, self._shape(group), node.transform())

    def _mesh(self, node: Node) -> Hittable | None:
        matrix = node.transform()
        if node.type == "obj" and node.is_old and (parts := self._with_named_bsdfs(node, matrix)):
            return _made(node, Group, parts)
        if node.type == "obj" and node.is_old and (model := _with_own_materials(node)) is not None:
            return _made(node, Instance, model, matrix, NEUTRAL)
        mesh, flipped = self._meshes.surface(node, is_mirror(matrix), "normalmap" in node.traits)
        return self._placed(node, mesh, matrix, flipped)

    def _cube(self, node: Node) -> Hittable | None:
        """Make a cube a Box where possible: faster, but with other UVs, never inward, a noisy light if stretched."""
        matrix = node.transform()
        is_plain = not (node.traits or node.boolean("flip_normals") or node.objects("emitter"))
        if not is_plain or is_mirror(matrix) or _is_singular(matrix):
            return self._mesh(node)
        node.ignore("face_normals")
        return _made(node, Instance, _CUBE, matrix, self._material(node, False))

    def _with_named_bsdfs(self, node: Node, matrix: Matrix) -> list[Hittable]:
        """Split an old-dialect OBJ by material, if some BSDF is named after one and so replaces only that one."""
        bsdfs = node.by_name("bsdf")
        meshes = self._meshes.parts(node) if any(bsdfs) else {}
        if not any(name and modern_name(name) in bsdfs for name in meshes):
            return []
        node.ignore("collapse")
        has_library = node.boolean("load_materials", True) and not node.objects("emitter")
        parts: list[Hittable] = []
        for name, mesh in meshes.items():
            bsdf = bsdfs.get(modern_name(name), bsdfs.get(""))
            if bsdf is None and has_library and (own := self._meshes.parts(node, True)[name]).material is not None:
                node.warn(f"{node.title} {_WITH_MTL}")
                surface, material = own, None
            else:
                surface, flipped = self._meshes.surface(node, is_mirror(matrix), "normalmap" in node.traits, mesh)
                material = self._material(node, flipped, [] if bsdf is None else [bsdf])
            parts.append(node.element.call(Instance, surface, matrix, material))
        return parts

    def _rectangle(self, node: Node) -> Hittable | None:
        matrix = node.transform()
        u, v, center = matrix[:3, 0], matrix[:3, 1], matrix[:3, 3]
        if not np.cross(u, v).any():
            return _without_area(node)
        flipped = node.boolean("flip_normals") != is_mirror(matrix)
        v = -v if flipped else v
        return _made(node, Quad, center - u - v, 2 * u, 2 * v, material=self._material(node, flipped))

    def _disk(self, node: Node) -> Hittable | None:
        matrix, inverted = node.transform(), node.boolean("flip_normals")
        u, v, center = matrix[:3, 0], matrix[:3, 1], matrix[:3, 3]
        if not (normal := np.cross(u, v)).any():
            return _without_area(node)
        normal *= (-1.0 if is_mirror(matrix) else 1.0) / np.abs(normal).max()
        matrix = affine(np.column_stack([u, v, normal * np.abs(u).max()]), center)  # its own z may be anything
        if node.traits:
            return self._tessellated(node, matrix, inverted, "for its polar texture coordinates")
        sign, material = -1.0 if inverted else 1.0, self._material(node, False)
        if (radius := uniform_scale(matrix[:3, :2])) is not None:
            return _made(node, Disk, center, sign * normal, radius, material=material)
        return _made(node, Instance, Disk(normal=(0, 0, sign)), matrix, material)

    def _sphere(self, node: Node) -> Hittable | None:
        matrix = node.transform() @ affine(np.eye(3) * _radius(node), node.vector("center", (0, 0, 0)))
        if not (radius := float(np.linalg.norm(matrix[:3, 0]))):
            return _without_area(node)
        if uniform_scale(matrix[:3, :3], 1e-3) is None:
            node.warn("a sphere that is scaled unevenly stays round, with its scale along x, as in Mitsuba")
        matrix = affine(nearest_orthogonal(matrix[:3, :3]) * radius, matrix[:3, 3])
        if node.boolean("flip_normals") != (is_mirror(matrix) and not node.is_old):
            return self._tessellated(node, matrix, True, "to face inward")
        if not node.traits:
            return _made(node, Sphere, matrix[:3, 3], radius, material=self._material(node, True))
        return _made(node, Instance, Sphere(), matrix @ _SPHERE_FRAME, self._material(node, True))

    def _cylinder(self, node: Node) -> Hittable | None:
        start, end, radius = node.vector("p0", (0, 0, 0)), node.vector("p1", (0, 0, 1)), _radius(node)
        if not (length := float(np.linalg.norm(end - start))):
            return _without_area(node)
        matrix = node.transform() @ affine(frame_about((end - start) / length) * (radius, radius, length), start)
        if node.boolean("flip_normals"):
            return self._tessellated(node, matrix, True, "to face inward")
        material, axis, a = self._material(node, False), matrix[:3, 2], matrix[:3, 3]
        if not node.traits and (even := uniform_scale(matrix[:3, :3] * (1.0, 1.0, radius / length))) is not None:
            return _made(node, Cylinder, a, a + axis, even, capped=False, material=material)
        if not np.linalg.det(matrix[:3, :3]):
            return _without_area(node)
        height = np.linalg.norm(axis) / np.linalg.norm(matrix[:3, 0])  # so that the scale is uniform, for bumps
        frame = matrix @ affine(np.diag([-1.0, -1.0, 1.0 / height]))  # u then starts where Mitsuba's does
        return _made(node, Instance, Cylinder((0, 0, 0), (0, 0, height), capped=False), frame, material)

    def _tessellated(self, node: Node, matrix: Matrix, inverted: bool, reason: str) -> Hittable:
        node.warn(f"a {node.type} is made of fine triangles, {reason}")
        return self._placed(node, tessellated(node.type, inverted), matrix, False)

    def _placed(self, node: Node, mesh: Mesh, matrix: Matrix, flipped: bool) -> Hittable:
        if _is_singular(matrix):  # which an instance cannot be
            vertices = mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3]
            mesh = node.element.call(Mesh, vertices, mesh.faces, uvs=mesh.uvs, colors=mesh.colors)
            matrix = IDENTITY
        if "mesh_attribute" in node.traits and mesh.colors is None:
            node.warn(f"{node.title} has no vertex colours for its mesh_attribute texture, which is white")
        return _made(node, Instance, mesh, matrix, self._material(node, flipped))

    def _material(self, node: Node, flipped: bool, chosen: list[Node] | None = None) -> Material:
        bsdfs, emitter = node.objects("bsdf"), node.only("emitter")
        bsdfs = bsdfs if chosen is None else chosen
        if len(bsdfs) > 1:
            node.warn("a shape with several BSDFs is given the first throughout")
        material = self._bsdfs.material(bsdfs[0], flipped) if bsdfs else None
        if emitter is None:
            return material or NEUTRAL
        if emitter.type != "area":
            emitter.unsupported("on a shape is skipped", ("directionalarea",), ("area",))
            return material or NEUTRAL
        emitter.ignore("sampling_weight")
        radiance = varying(emitter, "radiance", 1.0, flipped, SpectrumType.LIGHT)
        with emitter.element.error_context():
            if material is not None:
                material, radiance = _undimmed(material, radiance)
            emission: dict[str, Any] = {"emission": radiance, "two_sided": emitter.boolean("twosided")}
            emission["to_camera"] = "hidden" if self._hides_emitters else "visible"
            if material is None or _is_black(material):
                return Emissive(**emission)
            return material._replace(**emission)


def _made(node: Node, cls: Callable[..., Hittable], *arguments: Any, **keywords: Any) -> Hittable:
    return node.element.call(cls, *arguments, **keywords, name=node.element.attributes.get("id") or None)


def _is_black(material: Material) -> bool:
    return isinstance(material, Lambertian) and material.albedo == (0, 0, 0) and material.opacity == 1.0


def _undimmed(material: Material, radiance: Value) -> tuple[Material, Value]:
    """Make up for the opacity of an emitter's material, which scales our emission and not Mitsuba's."""
    opacity: Any = material.opacity
    if isinstance(material, Mix) or isinstance(opacity, Texture) or opacity == 0.0:
        return _without_alpha(material), radiance
    return material, product(radiance, 1.0 / opacity)


def _without_alpha(material: Material) -> Material:
    """Return a material that lets the same light through, by a lobe that does not bend it."""
    opacity, clear = material.opacity, Dielectric(1.0)
    if opacity == 0.0:
        return clear
    solid = material._replace(opacity=1.0)
    if isinstance(solid, Mix):
        solid = solid._replace(first=_without_alpha(solid.first), second=_without_alpha(solid.second))
    return solid if opacity == 1.0 else Mix(clear, solid, opacity)


def _is_closed(node: Hittable) -> bool:
    return node._is_closed if isinstance(node, Mesh) else not node._solid_complaint()


def _with_bumps_over(material: Material, scale: float) -> Material:
    changes: dict[str, Any] = {name: _with_bumps_over(part, scale) for name, part in material._parts().items()}
    changes |= {} if material.bump_map is None else {"bump_height": material.bump_height / scale}
    return material._replace(**changes) if changes and scale != 1.0 else material


def _with_own_materials(node: Node) -> Hittable | None:
    """Read an OBJ with its MTL materials, as the old dialect does. None if it has none, or the shape has its own."""
    node.ignore("collapse")
    if not node.boolean("load_materials", True) or node.objects("bsdf") or node.objects("emitter"):
        return None
    with node.element.error_context():
        model = Group(read_obj(node.file()))
    if all(getattr(leaf, "material", None) is None for leaf, _ in model._leaves(IDENTITY)):
        return None
    node.replaced(_WITH_MTL)
    return model


def _without_area(node: Node) -> Hittable | None:
    node.replaced("has no area, and is skipped")
    return None


def _radius(node: Node) -> float:
    if (radius := node.number("radius", 1.0)) <= 0:
        raise node.invalid("radius", f"must be above 0, not {radius:g}")
    return radius


def _is_singular(matrix: Matrix) -> bool:
    most, _, least = np.linalg.svd(matrix[:3, :3], compute_uv=False)
    return bool(least <= 1e-9 * most)
