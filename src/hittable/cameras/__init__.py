"""Cameras, which turn a position on the image into a ray."""
