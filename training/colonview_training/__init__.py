"""All of colonview that uses torch. It runs as a worker: `python -m colonview_training JOB`."""
