"""Running a user's `Integrator` as a coroutine among the wavefront stages."""
