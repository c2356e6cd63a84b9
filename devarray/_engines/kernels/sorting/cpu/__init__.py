"""Sorting in the CPU shape: a few threads, each working within its cache."""
