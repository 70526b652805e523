"""Bump mapping, as a normal map that is worked out from the slope of a texture."""

from dataclasses import replace
from typing import Annotated

from hittable.fields.color import field_value
from hittable.fields.kinds import NON_COLOR, Color
from hittable.kernel import Hit, Vec3, clamp, dot, length, unit
from hittable.kernel.basis import basis
from hittable.kernel.vec3 import as_vec3
from hittable.textures.texture import Texture

_STEP = 2.0**-13
"""Finite differences span this share of a coordinate, which float32 resolves to a part in a thousand."""


class BumpNormals(Texture):
    """The normal map of a surface that is raised by `heights` times `scale`, on top of the normal map `base`."""

    heights: Texture
    scale: float
    base: Annotated[Color | None, NON_COLOR] = None

    def value_at(self, hit: Hit) -> Vec3:
        level, gradient = self._height(hit), Vec3(0.0, 0.0, 0.0)
        directions = basis(hit.geometric_normal if hit.front_face else -hit.geometric_normal)
        for direction, rates in zip(directions, (hit._derivatives[:7], hit._derivatives[7:]), strict=True):
            gradient += direction * self._slope(hit, level, direction, Vec3(*rates[:3]), rates[3:])
        x, y, z = Vec3(0.0, 0.0, 1.0) if self.base is None else 2.0 * self.base - 1.0
        z = max(z, 1e-3)
        return 0.5 * unit(Vec3(x - z * dot(gradient, hit.tangent), y - z * dot(gradient, hit.bitangent), z)) + 0.5

    def _slope(self, hit: Hit, level: float, direction: Vec3, local: Vec3, uv_rates: tuple[float, ...]) -> float:
        """The rise per unit of the shape's own length. Places and UVs take their own steps, as their scales differ."""
        stretch, uvs = length(local), (*hit.uv, *hit.uv2)
        if not stretch > 0.0:
            return 0.0
        size = max(abs(hit.local_point)) / stretch
        step = _STEP * max(clamp(size, 0.125 * hit.t, 2.0 * hit.t), size / 128.0, 1e-20)  # far out, as little as it can
        moved = replace(hit, point=hit.point + step * direction, local_point=hit.local_point + step * local)
        uv_step = _STEP * max(0.25, *[abs(x) for x in uvs]) / max(1e-20, *[abs(x) for x in uv_rates])
        shifted = [x + uv_step * rate for x, rate in zip(uvs, uv_rates, strict=True)]
        remapped = replace(hit, uv=(shifted[0], shifted[1]), uv2=(shifted[2], shifted[3]))
        rise = (self._height(moved) - level) / step + (self._height(remapped) - level) / uv_step
        return self.scale * rise / stretch

    def _height(self, hit: Hit) -> float:
        return field_value(as_vec3(self.heights.value_at(hit)), True)  # type: ignore[no-any-return]
