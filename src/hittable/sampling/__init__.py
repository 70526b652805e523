"""The sampler: Owen-scrambled Sobol points, and the dimensions that a path draws."""
