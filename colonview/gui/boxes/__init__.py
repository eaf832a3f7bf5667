"""Boxes on the picture."""
