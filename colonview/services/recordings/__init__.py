"""Recordings and their pictures."""
