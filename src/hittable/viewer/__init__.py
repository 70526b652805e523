"""The live viewer: a server for the page, and a worker process that renders for it."""
