"""Tuning the `path` integrator to one image, from what a pilot pass finds."""
