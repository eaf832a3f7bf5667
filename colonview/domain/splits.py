"""The parts into which a training divides the patients."""

TRAINING, VALIDATION, TEST = SPLITS = ("training", "validation", "test")
Assignment = dict[str, str]
"""Each patient's split."""
