"""Results as the two papers' tables."""
