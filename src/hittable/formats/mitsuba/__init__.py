"""Scenes in the XML language of Mitsuba, versions 0.5 to 3."""
