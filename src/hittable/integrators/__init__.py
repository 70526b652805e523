"""The integrators, one to a file."""
