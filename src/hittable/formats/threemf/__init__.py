"""3MF gives an `Instance` for each placed mesh, with matte colours and textures.

The instance's transform includes the unit, so the vertices keep the file's numbers. A base material's alpha is its
opacity, but 00 is opaque, as SolidWorks means it. In projects from PrusaSlicer, Bambu Studio and OrcaSlicer, parts
without colours take their filaments', and modifiers and support blockers are left out. In multiproperties, colours show
through a layer's alpha, and only the last of several textures is shown.
"""
