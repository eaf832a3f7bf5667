"""Running a job's folder on a Slurm cluster."""
