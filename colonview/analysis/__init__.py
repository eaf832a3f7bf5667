"""Scores and other results worked out from labels and predictions."""
