"""Folds, the runner and metrics. Only this package splits data."""
