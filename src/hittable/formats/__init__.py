"""Readers of scene and model files."""
