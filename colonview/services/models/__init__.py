"""Models: which is current, their settings and what they learn from, and their scores."""
