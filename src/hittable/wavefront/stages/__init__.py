"""The stages that integrators share."""
