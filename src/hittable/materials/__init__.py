"""Materials, each of which samples and evaluates a BSDF."""
