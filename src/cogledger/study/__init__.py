"""A study on disk: its paths, its settings, and its tables with their schemas."""
