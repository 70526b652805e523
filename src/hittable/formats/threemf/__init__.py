"""3MF, with its extensions for materials and for models in several parts."""
