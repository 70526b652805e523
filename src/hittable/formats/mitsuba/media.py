"""Mitsuba's participating media, as volumes."""

from typing import Any

import numpy as np

from hittable.formats.mitsuba.node import Node
from hittable.formats.mitsuba.spectra import color
from hittable.formats.mitsuba.volume_files import read_vol
from hittable.geometry.transform import IDENTITY, Matrix, inverse
from hittable.materials.dielectric import Dielectric
from hittable.materials.material import Material
from hittable.materials.principled import Principled
from hittable.materials.volume import Volume
from hittable.textures.grid import Grid

_OTHER_PHASES = "rayleigh", "blendphase", "mixturephase", "sggx", "tabphase", "microflake", "kkay"


class Media:
    """Converts each medium once for each frame that it is in. `fog` is the one that the sensor is in, if any."""

    def __init__(self, sensor: Node | None, shapes: list[Node]) -> None:
        around = sensor and sensor.only("medium")
        self._around = None if any(shape.by_name("medium").get("interior") is around for shape in shapes) else around
        self._grids: dict[Node, Grid] = {}
        self._made: dict[tuple[Node, bytes], Volume] = {}

    def fog(self, frame: Matrix) -> Volume | None:
        if self._around is None:
            return None
        self._around.warn("the sensor's medium becomes fog, which ends at the scene's bounds")
        return self._volume(self._around, frame)

    def filling(self, shape: Node, material: Material, frame: Matrix, is_solid: bool) -> Material:
        """Return a shape's material with its interior medium. `frame` is the shape's transform."""
        medium, outer = shape.object("interior"), shape.object("exterior")
        is_bare = material.opacity == 0.0 or (shape.is_old and not (shape.objects("bsdf") or shape.objects("emitter")))
        if is_bare and outer is not None:
            shape.warn("a medium inside another is added to it, where Mitsuba puts it in the other's place")
        if medium is None or medium.tag != "medium":
            return material
        if not is_bare and not (isinstance(material, Dielectric | Principled) and _lets_light_in(material)):
            return material
        volume = self._volume(medium, inverse(frame))
        if not is_bare and volume.albedo == (0.0, 0.0, 0.0) and not isinstance(volume.density, Grid):
            return material._replace(absorption=volume.density)
        if not is_solid:
            shape.warn("the medium of a shape that is not closed is left out")
            return material._replace(opacity=0.0) if is_bare else material
        if is_bare:
            if material._may_emit():
                shape.warn("the emitter on a medium's bare boundary is left out")
            return volume
        return material._replace(inside=volume)

    def _volume(self, medium: Node, to_shape: Matrix) -> Volume:
        if medium.type not in ("homogeneous", "heterogeneous"):
            medium.unsupported("", (), ("homogeneous", "heterogeneous"))
        is_gridded = medium.type == "heterogeneous" or "gridvolume" in [
            x.type for x in medium.by_name("volume").values()
        ]
        if (key := (medium, to_shape.tobytes() * is_gridded)) not in self._made:
            medium.ignore("sample_emitters", "has_spectral_extinction", "strategy", "medium_sampling_weight")
            medium.ignore("method", "step_size", "majorant_resolution_factor")
            self._made[key] = medium.element.call(Volume, *self._coefficients(medium, to_shape), _anisotropy(medium))
        return self._made[key]

    def _coefficients(self, medium: Node, to_shape: Matrix) -> tuple[Any, Any]:
        """Return a medium's density and its albedo."""
        scale = medium.number("scale", medium.number("density_multiplier", 1.0))
        if "material" in medium:
            medium.replaced("is left clear, since its named material is not known")
            return 0.0, 0.0
        if "sigma_a" in medium or "sigma_s" in medium:
            absorbed, scattered = color(medium, "sigma_a", 0.0), color(medium, "sigma_s", 0.0)
            return (absorbed + scattered) * scale, scattered / np.maximum(absorbed + scattered, 1e-300)
        density = self._value(medium, "density" if "density" in medium else "sigma_t", 1.0, scale, to_shape)
        if medium.type == "heterogeneous" and not medium.is_old and not isinstance(density, Grid):
            # Even a constant density ends at its volume's unit cube.
            place = IDENTITY if (volume := medium.object("sigma_t")) is None else volume.transform()
            density = medium.element.call(Grid, np.broadcast_to(density, (2, 2, 2, 3)), transform=to_shape @ place)
        return density, self._value(medium, "albedo", 0.75, 1.0, to_shape)

    def _value(self, medium: Node, name: str, default: float, scale: float, to_shape: Matrix) -> Any:
        node = medium.object(name)
        if node is None or node.type != "gridvolume":
            return color(medium, name, default) * scale
        if node not in self._grids:
            self._grids[node] = _grid(node)
        matrix = to_shape @ node.transform()
        return node.element.call(
            self._grids[node]._replace, factor=scale, transform=None if (matrix == IDENTITY).all() else matrix
        )


def _lets_light_in(material: Dielectric | Principled) -> bool:
    return isinstance(material, Dielectric) or (material.transmission != 0.0 and not material.thin)


def _grid(node: Node) -> Grid:
    node.ignore("accel", "raw", "max_value", "send_data")
    if node.choice("wrap_mode", "clamp", ("clamp", "repeat", "mirror")) != "clamp":
        node.warn("a gridvolume's wrap_mode is taken for clamp")
    values, box = node.element.call(read_vol, node.file())
    if not (node.is_old or node.boolean("use_grid_bbox")):
        box = np.array([(0.0, 0.0, 0.0), (1.0, 1.0, 1.0)])
    corners = node.vector("min", tuple(box[0])), node.vector("max", tuple(box[1]))
    kind = node.choice("filter_type", "trilinear", ("trilinear", "nearest"))
    return node.element.call(Grid, values, *corners, filter=kind, centered=not node.is_old)


def _anisotropy(medium: Node) -> float:
    phase = medium.only("phase")
    if phase is None:
        return float(color(medium, "g", 0.0).mean())
    if phase.type not in ("hg", "isotropic"):
        phase.unsupported("is replaced by an isotropic one", _OTHER_PHASES, ("hg", "isotropic"))
    return phase.number("g", 0.8) if phase.type == "hg" else 0.0
