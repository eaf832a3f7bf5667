"""Labels, data sets and clips, on their way in or out."""
