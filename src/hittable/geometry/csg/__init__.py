"""Constructive solid geometry (CSG), and clipping by a plane."""
