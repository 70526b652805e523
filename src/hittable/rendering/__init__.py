"""Rendering a scene to an image: settings, render jobs, the sample loop, executors and checkpoints."""
