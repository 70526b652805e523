"""Light that comes from no shape."""
