"""The base of materials."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np

from hittable.errors import InvalidValueError
from hittable.fields.kinds import FINITE, FRACTION, KEYWORD_ONLY, NON_COLOR, NOT_NEGATIVE, SPECIALIZED, Color, Scalar
from hittable.fields.methods import is_abstract, provides
from hittable.fields.plugin import Plugin
from hittable.fields.wording import near_miss
from hittable.kernel import Hit, Ray, Scatter, Vec3
from hittable.materials.bump_mapping import BumpNormals
from hittable.textures.texture import Texture


class Material(Plugin):
    """The base of materials: a surface's BSDF and emission. A subclass annotates its fields and defines `scatter`.
    One that only gives off light may define `emitted` alone.

    Directions are unit and in world space. `ray` arrives at the surface, and `hit.normal` faces it.

    Every material takes, by keyword:
    emission: the radiance that the surface gives off.
    two_sided: whether it emits from its back too.
    opacity: the share of rays that the surface stops; the rest pass as if it were not there.
    normal_map: a normal along (tangent, bitangent, normal), each of its numbers stored as (n + 1) / 2.
    backface: from behind, the surface is the "same", or "black", or with "cull" not there.
    to_camera: "visible", or "hidden" from the camera's own rays. It still lights, shadows and shows in mirrors.
    bump_map, bump_height: the surface is shaded as if it were raised by this texture times this length, which is in
        the shape's own coordinates.

    Optional methods:
    evaluate(ray, hit, direction) -> (BSDF x cosine, pdf per solid angle), for a direction that leaves on either side.
        Without it, next event estimation works that out from many calls of `scatter`, which is slower.
    interior() -> (ior, absorption), for a solid that light enters. An ior of 0 says that this one has no inside.
    specular(ray, hit) -> (Scatter, Scatter), the reflected and the refracted ray, which `whitted` follows. Where the
        surface is polished glass they must be what `scatter` gives, weighted by their shares: shadow rays use them.
    albedo_at(ray, hit) -> the share of light that it scatters, roughly and without randomness, for the albedo pass.

    A class with `evaluate` may set `specular_when_zero` to the names of some `SPECIALIZED` fields, such as its
    roughness. While they all keep a default of 0 or None its BSDF is purely specular, and no lights are sampled for it.

    A subclass that overrides `scatter` does not inherit `evaluate`, `specular`, `albedo_at` or `specular_when_zero`.
    One that overrides `evaluate` does not inherit the last three, and the attenuation of the inherited `scatter` then
    comes from its `evaluate`.

    Without `evaluate`, Newton's method finds the `u` that points at a small light. The result is right to about 2%
    where the direction is a smooth function of `u`, whichever of its numbers chooses the lobe. Rejection sampling, and
    lobes that overlap, give more noise and a blurred lobe. A matte one is then off by a few percent, or more where the
    light grazes it. A direction that stays the same as `u` moves is specular, and has no extra cost.

    A normal map's green points toward growing v, as in glTF and OpenGL. A bump map adds to it, and the result is bent
    back wherever a mirror would otherwise reflect into the surface. Passing a surface by `opacity` or "cull" is no
    bounce.

    With "cull", the camera sees only the front, also in perfect mirrors and through polished glass. Light is stopped
    only where it meets the front, and rough reflections follow the light. So a roof that faces the sun casts a shadow,
    while a toon outline or a sky box lets light in, and so does a floor from below.

    Mitsuba 3's BSDFs, smooth or rough, correspond as follows. Direction by direction, GGX metal and glass agree with
    them within 0.1%, and the rest within 1%.
    - `diffuse` is `Lambertian` and `plastic` is `Plastic`, whose `albedo` is the diffuse reflectance.
    - `conductor` is `Conductor`, whose `ior` and `extinction` are `eta` and `k`. The material `none` is 0 and 1.
    - `dielectric` is `Dielectric`, whose `transmission_color` is `specular_transmittance`.
    - `ior` is `int_ior / ext_ior`, and `specular_color` is `specular_reflectance`.
    - `roughness` and `roughness_v` are the square roots of `alpha_u` and `alpha_v`. Mitsuba's default distribution is
      Beckmann, and ours GGX.
    """

    _has_array_form = True
    _takes_textures = True
    _is_volume: ClassVar[bool] = False
    _signatures: ClassVar = {
        "scatter": "ray, hit, u",
        "evaluate": "ray, hit, direction",
        **dict.fromkeys(("emitted", "specular", "albedo_at"), "ray, hit"),
        "interior": "",
    }
    _must_match: ClassVar = {
        "scatter": ("evaluate",),
        "evaluate": ("scatter",),
        **dict.fromkeys(("specular", "albedo_at", "specular_when_zero"), ("scatter", "evaluate")),
    }
    specular_when_zero: ClassVar[tuple[str, ...]] = ()

    emission: Annotated[Color, NOT_NEGATIVE, KEYWORD_ONLY, SPECIALIZED] = Vec3(0.0, 0.0, 0.0)
    two_sided: Annotated[bool, KEYWORD_ONLY, SPECIALIZED] = False
    opacity: Annotated[Scalar, FRACTION, KEYWORD_ONLY, SPECIALIZED] = 1.0
    normal_map: Annotated[Color | None, FRACTION, NON_COLOR, KEYWORD_ONLY] = None
    backface: Annotated[Literal["same", "black", "cull"], KEYWORD_ONLY] = "same"
    bump_map: Annotated[Scalar | None, KEYWORD_ONLY] = None
    bump_height: Annotated[float, FINITE, KEYWORD_ONLY, SPECIALIZED] = 0.01
    to_camera: Annotated[Literal["visible", "hidden"], KEYWORD_ONLY] = "visible"

    def __init_subclass__(cls, **kwargs: Any) -> None:
        misspelt = [name for name in vars(cls) if near_miss(name, ["scatter"])]
        if is_abstract(cls.scatter) and cls.emitted is not Material.emitted and not misspelt:
            cls.scatter = _absorb  # type: ignore[method-assign]
        super().__init_subclass__(**kwargs)
        # The renderer takes a compiled-in emission, opacity or normal map to be absent, so only ours are compiled in.
        ours = {field.name: field.default for field in Material._all_fields}
        cls._all_fields = tuple(
            field if field.default == ours.get(field.name, field.default) else replace(field, specialized=False)
            for field in cls._all_fields
        )
        specialized = [field.name for field in cls._all_fields if field.specialized]
        names = vars(cls).get("specular_when_zero", ())
        if isinstance(names, str) or not set(names) <= set(specialized):
            raise InvalidValueError(f"{cls.__name__}: specular_when_zero must list SPECIALIZED fields, not {names!r}")

    @abstractmethod
    def scatter(self, ray: Ray, hit: Hit, u: Vec3) -> Scatter | None:
        """Samples the BSDF for the direction in which the path goes on. None absorbs.

        `u` holds random numbers in [0, 1). Its x and y are stratified as a pair: use them for the direction, and z to
        choose between lobes. A method may leave `u` out and call `random.random()`, and so may a caller.
        """

    def emitted(self, ray: Ray, hit: Hit) -> Vec3:
        """The radiance that the surface sends back along the ray.

        Override it for emission that the `emission` field cannot express.
        """
        return self.emission if hit.front_face or self.two_sided or self._is_volume else Vec3(0.0, 0.0, 0.0)

    def _lowered(self) -> Any:
        """Returns a copy whose bump map has become a normal map, if it has one."""
        if not isinstance(heights := vars(self).get("bump_map"), Texture):
            return self
        height, base = self.bump_height, self.normal_map
        return self._unchecked(bump_map=None, normal_map=BumpNormals(heights, height, base))

    def _validate(self) -> None:
        if isinstance(vars(self).get("bump_map"), Texture) and np.ndarray in map(
            type, (self.bump_height, self.normal_map)
        ):
            raise InvalidValueError(f"{type(self).__name__}: with a bump_map, bump_height and normal_map take no rows")
        super()._validate()

    def _unchecked(self, **changes: Any) -> Self:
        """Returns a copy with values that only the renderer may give it."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy

    def _first_row(self) -> Self:
        """Returns its first row, or itself if it has none. It is the same object each time, as a pass's ids need."""
        return vars(self).setdefault("_kept_rows", [self._row(0)])[0] if self._rows else self

    def _parts(self) -> dict[str, "Material"]:
        """Returns the materials in its fields, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Material)}

    def _evaluates(self) -> bool:
        return provides(type(self), "evaluate")

    def _may_emit(self) -> bool:
        is_dark = isinstance(self.emission, Vec3) and not any(self.emission)
        inside = self._parts().get("inside")
        return not is_dark or type(self).emitted is not Material.emitted or bool(inside and inside._may_emit())


def _absorb(self: Material, ray: Ray, hit: Hit, u: Vec3) -> None:
    return None
