"""The vertex colour texture."""

from typing import Annotated, Literal

from hittable.fields.kinds import FINITE, KEYWORD_ONLY, Color
from hittable.kernel import Hit, Vec3
from hittable.textures.texture import Texture, thresholded


class VertexColor(Texture):
    """The colours of a mesh's vertices, blended across each face. It is white on anything else.

    factor: multiplies them.
    channel: the three colours, or with "a" the mesh's `alphas` as grey.
    threshold: if given, a result that reaches it becomes 1, and any other 0.
    """

    factor: Color = Vec3(1.0, 1.0, 1.0)
    channel: Annotated[Literal["rgb", "a"], KEYWORD_ONLY] = "rgb"
    threshold: Annotated[float | None, FINITE, KEYWORD_ONLY] = None

    def value_at(self, hit: Hit) -> Vec3:
        return thresholded((hit.color if self.channel == "rgb" else hit.alpha) * self.factor, self.threshold)
