"""Text features, each a pure function of one text."""
