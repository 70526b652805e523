"""LAS and LAZ, in point formats 0 to 10, give float64 points in the file's own coordinates and units.

Points without colours show their intensities as greys, from the 2nd percentile to the 98th, or their classes if the
intensities are all equal.
"""
