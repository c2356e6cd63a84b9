"""Sorting in the GPU shape: many work-items a group, cooperating through local memory.

No kernel waits for another group or relies on work-items running in lock step.
"""
