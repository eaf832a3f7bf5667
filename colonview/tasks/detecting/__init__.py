"""Giving each frame a probability of showing a finding."""
