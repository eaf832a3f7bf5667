"""Rendered procedures, for the demo and the tests. They show no patient."""
