"""Ray and point queries from NumPy arrays."""
