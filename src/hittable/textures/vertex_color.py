"""The vertex colour texture."""

from hittable.fields.kinds import Color
from hittable.kernel import Hit, Vec3
from hittable.textures.texture import Texture


class VertexColor(Texture):
    """The colours of a mesh's vertices, blended across each face. It is white on anything else.

    factor: multiplies them.
    """

    factor: Color = Vec3(1.0, 1.0, 1.0)

    def value_at(self, hit: Hit) -> Vec3:
        return hit.color * self.factor
