"""Dtypes, layouts, memory and stream ordering, and the two seams as protocols."""
