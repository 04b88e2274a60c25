"""Infrastructure with no domain knowledge: files, hashes, the store, the executor and models."""
