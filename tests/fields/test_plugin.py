import copy
import inspect
import math
import pickle
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import pytest

import hittable as ht
from hittable.errors import InvalidValueError
from hittable.fields.derived import derived_of
from hittable.fields.field import fields_of
from hittable.fields.kinds import Kind
from hittable.fields.methods import provides
from hittable.fields.plugin import Plugin
from hittable.kernel import Vec3
from hittable.textures.texture import Texture


class Pair(NamedTuple):
    double: float
    place: Vec3


class Widget(Plugin):
    _has_array_form = True
    version: ClassVar[int] = 3

    center: ht.Point
    size: float = 1
    count: int = 2
    solid: bool = False
    mode: Literal["flat", "round"] = "flat"
    tint: ht.Color = "white"
    heights: ht.Table = ((1, 2), (3, 4))

    @ht.derived
    def pair(self):
        return Pair(np.float32(2) * self.size, self.center)

    @ht.derived
    def ramp(self):
        return np.arange(self.count) / 2


class Gray(Texture):
    def value_at(self, hit):
        return 0.5


ORIGIN = (0, 0, 0)


def test_values_are_stored_as_plain_python():
    widget = Widget(np.array([1, 2, 3]), np.float32(2), np.int64(4), np.True_, tint=0.5)
    stored = [widget.center, widget.center.x, widget.size, widget.count, widget.solid, widget.tint]
    assert stored == [(1, 2, 3), 1, 2, 4, True, (0.5, 0.5, 0.5)]
    assert list(map(type, stored)) == [Vec3, float, float, int, bool, Vec3]
    assert widget._rows is None


def test_the_signature_lists_the_fields():
    shared = "two_sided=False, opacity=1.0, normal_map=None, backface='same', bump_map=None, bump_height=0.01"
    shared += ", to_camera='visible'"
    assert str(inspect.signature(ht.Metal)) == (
        f"(albedo=Vec3(0.8, 0.8, 0.8), fuzz=0.0, *, emission=Vec3(0.0, 0.0, 0.0), {shared})"
    )
    assert str(inspect.signature(ht.Emissive)) == f"(emission, *, {shared})"
    assert str(inspect.signature(ht.Box)) == "(min, max, *, material=None, color=None, name=None)"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"szie": 1}, "Widget has no field 'szie'; did you mean 'size'"),
        ({"size": math.nan}, "Widget: size must be a number, not nan"),
        ({"size": "3"}, "size must be a number, not '3'"),
        ({"size": None}, "size must be a number, not None"),
        ({"size": [1, math.nan]}, r"not nan \(row 1\)"),
        ({"size": np.ones((2, 2))}, r"shape \(N,\), not <2 x 2 array>"),
        ({"count": 1.5}, "count must be a whole number"),
        ({"count": [1, 2**40]}, r"32 bits.*row 1"),
        ({"solid": "no"}, "solid must be True or False"),
        ({"solid": 2}, "solid must be True or False"),
        ({"mode": "rund"}, "one of 'flat', 'round', not 'rund'; did you mean 'round'"),
        ({"center": (1, 2)}, "center must be three numbers"),
        ({"center": [(1, 2, 3), (1, 2)]}, "center must be three numbers"),
        ({"center": (0, math.inf, 0)}, r"center must be finite, not \(0, inf, 0\)"),
        ({"center": [ORIGIN, (0, math.nan, 0)]}, r"not \(0, nan, 0\) \(row 1\)"),
        ({"center": np.zeros((4, 3)), "size": [1, 2]}, "size has 2 rows, but center has 4"),
        ({"tint": "tomatoe"}, "tint must be a colour's name or code.*did you mean 'tomato'"),
        ({"tint": np.ones(5)}, r"\(N, 1\)"),
        ({"tint": np.ones((5, 4))}, "ht.srgb"),
        ({"tint": Gray()}, "tint cannot be a texture"),
        ({"heights": []}, "heights is not valid"),
    ],
)
def test_bad_values_name_the_field_and_the_cause(arguments, message):
    with pytest.raises(InvalidValueError, match=message):
        Widget(**{"center": ORIGIN, **arguments})


def test_arguments_must_match_the_fields():
    with pytest.raises(InvalidValueError, match="center must be given"):
        Widget(size=2)
    with pytest.raises(InvalidValueError, match="did you mean 'center'"):
        Widget(centre=ORIGIN)
    with pytest.raises(InvalidValueError, match="center is given twice"):
        Widget(ORIGIN, center=ORIGIN)
    with pytest.raises(InvalidValueError, match=r"at most 2 by position \(center, radius\)"):
        ht.Sphere(ORIGIN, 1, ht.Metal())


def test_the_array_form_copies_its_rows_and_leaves_single_values_single():
    centers = np.arange(6.0).reshape(2, 3)
    widgets = Widget(centers, size=3, count=[5, 6], solid=[True, False], tint=[[0.25], [1]])
    centers[:] = -1
    assert (widgets._rows, widgets.size, widgets.tint.dtype) == (2, 3, np.float32)
    assert not widgets.center.flags.writeable
    row = widgets._row(1)
    assert (row._rows, row.center, row.size, row.count, row.solid, row.tint) == (
        None,
        (3, 4, 5),
        3,
        6,
        False,
        (1, 1, 1),
    )


def test_three_numbers_are_always_one_colour():
    assert Widget(np.eye(3), tint=np.array([0, 0.5, 1])).tint == (0, 0.5, 1)


def test_replace_checks_and_forgets_derived_values():
    widgets = Widget(np.eye(3))
    assert widgets._replace(size=2).center is widgets.center
    single = widgets._replace(center=ORIGIN)
    assert (single._rows, single.pair.double, single._replace(size=4).pair.double) == (None, 2, 8)
    with pytest.raises(InvalidValueError, match="size has 2 rows"):
        widgets._replace(size=[1, 2])
    with pytest.raises(InvalidValueError, match="no field 'weight'"):
        widgets._replace(weight=1)


def test_objects_are_immutable_and_compare_by_identity():
    widget = Widget(ORIGIN)
    with pytest.raises(AttributeError, match="immutable"):
        widget.size = 2
    with pytest.raises(AttributeError, match="immutable"):
        del widget.size
    assert len({widget, widget, Widget(ORIGIN)}) == 2


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_keep_their_values_and_stay_read_only(duplicate):
    spheres = duplicate(ht.Sphere(np.eye(3), 0.5, color=np.eye(3), name="three"))
    assert (spheres._rows, spheres.name, spheres._row(1).material.albedo) == (3, "three", (0, 1, 0))
    assert not spheres.center.flags.writeable
    table = duplicate(ht.Table([1, 2]))
    assert table[1] == 2
    assert not table.array.flags.writeable


def test_a_subclass_adds_fields_changes_defaults_and_replaces_fields():
    class Special(Widget):
        size = 5
        weight: float

        @property
        def count(self):
            return 9

    special = Special(ORIGIN, weight=2)
    assert (special.size, special.weight, special.count, Widget(ORIGIN).size) == (5, 2, 9, 1)
    assert list(inspect.signature(Special).parameters) == [
        "center",
        "size",
        "solid",
        "mode",
        "tint",
        "heights",
        "weight",
    ]


def test_annotations_may_be_strings_that_name_locals():
    Offset = ht.Vector

    class Local(ht.Shape):
        a: "Offset"
        b: "ht.Scalar"
        c: "Literal[1, 2]"
        d: "Vec3"
        constant: "ClassVar[list[str]]"

    assert [field.kind for field in fields_of(Local)] == [Kind.VECTOR, Kind.SCALAR, Kind.CHOICE, Kind.VECTOR]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"__annotations__": {"id": int}}, "reserved"),
        ({"__annotations__": {"scaled": bool}}, "name of a method"),
        ({"__annotations__": {"size": "Unknown"}}, "cannot read the annotation"),
        ({"__annotations__": {"size": float}, "size": "big"}, "Bad: size must be a number"),
        ({"hit": lambda self, ray: None}, "overrides hit.*intersect"),
    ],
)
def test_bad_classes_are_refused_when_defined(body, message):
    with pytest.raises(InvalidValueError, match=message):
        type("Bad", (ht.Shape,), body)


def test_a_missing_method_is_an_error_when_the_object_is_made():
    class Unfinished(ht.Material):
        def scater(self, ray, hit, u): ...

    with pytest.raises(InvalidValueError, match=r"must define scatter\(self, ray, hit, u\); it has 'scater'"):
        Unfinished()


def test_optional_methods_are_inherited_and_can_be_withdrawn():
    class Plain(ht.Sphere):
        sample_toward = None

    assert provides(Plain, "area")
    assert not provides(Plain, "sample_toward")
    assert not provides(ht.Shape, "intersect")
    assert not provides(ht.Emissive, "evaluate")


def test_a_field_may_be_none_if_that_is_its_default():
    class _Tinted(ht.Material):
        tint: ht.Color | None = None
        scatter = ht.Lambertian.scatter

    assert (_Tinted().tint, _Tinted(None).tint, _Tinted(1).tint) == (None, None, (1, 1, 1))
    with pytest.raises(InvalidValueError, match="tint may be None, so give it the default None"):

        class _Undecided(ht.Material):
            tint: ht.Color | None


def test_a_material_takes_textures_in_colours_and_scalars_only():
    gray = Gray()
    assert ht.Metal(gray, fuzz=gray).fuzz is gray
    with pytest.raises(InvalidValueError, match="ior cannot be a texture"):
        ht.Dielectric(gray)


def test_derived_values_are_computed_once_and_stored_like_fields():
    widget = Widget((1, 2, 3), size=1.5, count=3)
    assert widget.pair is widget.pair
    assert widget.pair == (3, (1, 2, 3))
    assert (type(widget.pair), type(widget.pair.double), type(widget.pair.place)) == (Pair, float, Vec3)
    assert widget.ramp[99] == 1
    assert list(derived_of(Widget)) == ["pair", "ramp"]


def test_a_derived_value_reached_through_super_does_not_hide_the_override():
    class Longer(Widget):
        @ht.derived
        def pair(self):
            return super().pair.double + 1

        def inherited(self):
            return super().pair.double

    longer = Longer(ORIGIN)
    assert (longer.inherited(), longer.pair, longer.inherited(), longer.pair) == (2, 3, 2, 3)
