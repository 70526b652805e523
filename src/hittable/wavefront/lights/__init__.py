"""Light sampling for next event estimation."""
