"""Loaders for the inputs that the catalog declares: from stage outputs to one row per visit."""
