"""Analysis of one recording: decoding, segmentation, Whisper frames, transcript and measures."""
