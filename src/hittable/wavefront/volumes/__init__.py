"""Participating media: their tables, their majorants, and tracking rays through them."""
