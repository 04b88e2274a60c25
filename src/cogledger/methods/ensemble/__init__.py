"""The recommended models: a weighted average of linear models, each of one input."""
