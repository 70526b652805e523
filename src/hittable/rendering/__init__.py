"""Turning a scene into a picture: waves of paths, the stages that work on them, and the film."""
