"""Cached execution of tasks, in this process, on local cores or on a Dask cluster."""
