"""A scene, and its flattening into tables."""
