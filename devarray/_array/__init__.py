"""The array type and its protocols."""
