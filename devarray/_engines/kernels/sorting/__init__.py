"""Sorting, searching and finding distinct values, with kernels."""
