"""Lights that have no surface, and backgrounds."""
