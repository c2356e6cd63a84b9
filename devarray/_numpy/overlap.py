"""Whether two arrays share memory. NumPy works it out from their addresses, and reads nothing."""

from typing import Any

import numpy as np

from devarray._array import DeviceArray
from devarray._array.methods import held
from devarray._core.memory.exposed import expose

__all__ = ["shares_memory", "may_share_memory"]

_ANY_ADDRESS = 1 << 12  # for memory that is only a handle


def shares_memory(a: Any, b: Any, /, max_work: Any = -1) -> bool:
    """Return whether some element of `a` occupies memory that one of `b` does."""
    a, b = held(a), held(b)
    return _may_meet(a, b) and np.shares_memory(_placed(a), _placed(b), max_work)


def may_share_memory(a: Any, b: Any, /, max_work: Any = 0) -> bool:
    """Return whether the arrays' ranges of memory meet, or try harder if `max_work` allows."""
    a, b = held(a), held(b)
    return _may_meet(a, b) and np.may_share_memory(_placed(a), _placed(b), max_work)


def _may_meet(a: Any, b: Any) -> bool:
    """Whether the addresses that `_placed` gives can be compared."""
    ours = [x for x in (a, b) if isinstance(x, DeviceArray)]
    if any(x._is_value for x in ours):
        return False
    allocations = [x._view.storage.live_block().allocation for x in ours]
    if len(ours) == 2 and a._device is b._device:
        return allocations[0] is allocations[1] or all(each.address for each in allocations)
    return all(each.host is not None and each.address for each in allocations)


def _placed(x: Any) -> Any:
    if not isinstance(x, DeviceArray):
        return x
    view = x._view
    start = (view.storage.live_block().allocation.address or _ANY_ADDRESS) + view.offset
    layout = {"shape": x.shape, "strides": view.byte_strides, "typestr": x.dtype.str}
    return expose(view, data=(start, True), **layout)
