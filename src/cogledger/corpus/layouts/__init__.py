"""One module for each layout.

A built-in layout defines `NAME`, `matches_layout(source)` and `read_manifest(source)`.
"""
