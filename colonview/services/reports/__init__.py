"""A recording's report, and a project's audit."""
