"""Background jobs: their settings, their folders and how they start."""
