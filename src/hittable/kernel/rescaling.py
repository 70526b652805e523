"""Keeping the third and fourth powers of lengths within float32's range, in huge and tiny scenes."""

from hittable.kernel.vec3 import Vec3, length


def rescaling(area: float) -> float:
    """Return a factor for lengths that brings an area within 2**42 of 1. It is a power of two, so rounds nothing."""
    return 2.0**-42 if area > 2.0**42 else 2.0**42 if area < 2.0**-42 else 1.0


def area_of(vector_area: Vec3) -> float:
    """Return the length of a vector whose components are areas, such as the cross product of two edges."""
    factor = rescaling(sum(abs(vector_area))) ** 2
    return length(vector_area * factor) / factor
