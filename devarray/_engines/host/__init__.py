"""The primitives on NumPy, blocked for the cache and spread over threads."""
