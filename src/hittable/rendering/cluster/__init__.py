"""Rendering on a Dask cluster. Only `clients` can be imported without the extra `cluster`."""
