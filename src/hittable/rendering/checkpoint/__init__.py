"""Saving a film, so that a render can resume."""
