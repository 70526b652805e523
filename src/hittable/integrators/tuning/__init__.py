"""Tuning the `path` integrator to one image, from what a pilot pass finds.

A pilot of 8,192 paths logs what each vertex gathered, and gives the probabilities of the light BVH, the distant lights
and the environment. If it sees fireflies, a pilot of 65,536 paths follows, and up to eight Gaussians are fitted to the
ends of its brightest rays. A ray that left the scene ends where it crosses the others, which finds windows.
"""
