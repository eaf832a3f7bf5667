"""What models can learn, free of torch: a folder for each task, and what they share."""
