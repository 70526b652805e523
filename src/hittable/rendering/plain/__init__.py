"""Rendering in plain Python, with nothing compiled, so that `print` and breakpoints work in any method."""
