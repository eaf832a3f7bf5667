"""What people say about a recording, and its history."""
