"""Light that arrives by way of glass and mirrors: refracting shadow rays, and the caustic photon map."""
