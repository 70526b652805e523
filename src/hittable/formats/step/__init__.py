"""STEP (ISO 10303-21), which Open CASCADE triangulates."""
