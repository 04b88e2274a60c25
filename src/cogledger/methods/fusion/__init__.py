"""Gated fusion of Whisper's frames and the discourse features (arXiv 2606.30675)."""
