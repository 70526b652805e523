"""Our XML scene language."""
