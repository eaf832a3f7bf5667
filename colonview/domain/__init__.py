"""Frames, schemes, tracks and predictions, in plain Python and NumPy."""
