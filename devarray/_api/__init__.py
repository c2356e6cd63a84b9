"""The namespace's functions: check, promote, broadcast, call a primitive."""
