"""Checks for classes of your own. Each raises `AssertionError` saying what is wrong."""

from hittable.testing.materials import check_material
from hittable.testing.shapes import check_shape

__all__ = ["check_material", "check_shape"]
