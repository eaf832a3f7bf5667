"""What a user can do. The window, the command line and the Python API all call this layer."""
