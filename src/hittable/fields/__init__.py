"""Annotated fields, and the immutable base class that is built from them."""
