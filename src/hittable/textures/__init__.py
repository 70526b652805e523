"""Textures, which give a field a different value at each hit."""
