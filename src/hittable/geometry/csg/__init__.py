"""Solids made from others: constructive solid geometry, and cut-aways."""
