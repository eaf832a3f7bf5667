"""The page that shows training runs and their scores."""
