"""Planning, starting and watching the work that runs in the background."""
