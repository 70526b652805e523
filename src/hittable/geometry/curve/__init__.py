"""Curves: their lines, and the round segments that are traced."""
