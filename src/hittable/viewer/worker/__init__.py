"""The worker process, which loads one version of a scene and renders it."""
