"""Parsing of transcript files: one module per format, and the steps that they share."""
