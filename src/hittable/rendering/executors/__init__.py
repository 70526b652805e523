"""What runs an integrator's work units: threads, a GPU or a Dask cluster."""
