"""Downloading public data sets into a project."""
