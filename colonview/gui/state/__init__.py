"""What the window has open, and signals when it changes. Widgets follow it."""
