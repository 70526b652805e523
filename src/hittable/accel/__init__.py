"""Finding hits: trees, lists, and what is known about a surface where a ray meets it."""
