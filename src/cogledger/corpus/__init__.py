"""Parsing and validation of corpora: every supported layout is read into a `Corpus`."""
