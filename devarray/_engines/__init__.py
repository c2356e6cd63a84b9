"""The two implementations of the compute seam."""
