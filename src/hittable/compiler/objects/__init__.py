"""Shapes, materials and other objects as compiled code sees them."""
