"""The live view: a page, served by itself or shown in a notebook, and a worker process that renders for it."""
