"""Dividing a recording into segments."""
