"""Data sets, training, scoring and publishing."""
