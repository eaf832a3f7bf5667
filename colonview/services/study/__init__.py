"""A study as a whole: handing recordings out, merging them back, and its tables."""
