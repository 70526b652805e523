"""The live view: a server for the page, and a process that renders for it."""
