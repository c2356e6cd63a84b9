"""Single elements, which libraries read and assign in Python loops.

Where the host can touch the memory and no queued work is in the way, it loads or stores the element
itself. Elsewhere a read is put off, and joins the launch or the download that uses it.
"""

from typing import Any

from devarray._array import DeviceArray, view_of, wrap_element
from devarray._core.memory.backlog import Pending
from devarray._core.memory.results import unpooled
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import Scalar
from devarray._core.ops.expression import conversion
from devarray._dispatch.deferral.calls import defer, holder_of, listed
from devarray._dispatch.deferral.evaluation import MapNode
from devarray._dispatch.deferral.graph import Window, is_shared, nobody, outline
from devarray._runtime.device import NEVER, Device

_FEW_ELEMENTS = 4


def read_element(x: DeviceArray, view: View) -> DeviceArray:
    """Return the value that a 0-d view of `x` has now."""
    device, dtype = x._device, view.dtype
    context = device._context
    if x._is_value:
        return x
    if context.is_host:
        return wrap_element(device, unpooled(view.numpy().copy(), (), dtype, 1))
    if device._deferred_from != NEVER:
        copy = outline(conversion(dtype, dtype), ())
        with context.lock:
            if (host := context.idle_access(view, write=False)) is not None:
                return wrap_element(device, MapNode(device, copy, [host[()]], [nobody]))
            if not is_shared(view):
                node = MapNode(device, copy, [view], [holder_of(x)])
                element = listed(wrap_element(device, node), node)
            else:
                element = None
        context.wait_if_looping(view, write=False)
        if element is not None:
            context.backlog.keep_within_bounds()
            return element
    return wrap_element(device, x._copy_of(view))


def read_pending_element(x: DeviceArray, window: Pending) -> DeviceArray | None:
    """Compute one of the first few elements to be asked for without the rest, or return None.

    Libraries probe an array with `reshape(x, (-1,))[0]`.
    """
    whole = window.node if isinstance(window, Window) else None
    if not isinstance(whole, MapNode) or whole.view is not None or whole.sliced >= _FEW_ELEMENTS:
        return None
    element = defer(x._device, conversion(x.dtype, x.dtype), (), [view_of(x, window)])
    return None if element is None else wrap_element(x._device, element._view)


def write_element(device: Device, view: View, key: Any, value: Scalar) -> bool:
    """Store a scalar in the one element `view[key]` if that takes no launch, and tell if it did."""
    context = device._context
    context.backlog.before_write(view)
    if context.is_host:
        view.numpy()[key] = value
        return True
    if device._deferred_from == NEVER:
        return False
    with context.lock:
        if (host := context.idle_access(view, write=True)) is not None:
            host[key] = value
            return True
    context.wait_if_looping(view, write=True)
    return False


def known_scalar(x: DeviceArray) -> Any:
    """Return a 0-d array's element if the host has it or can load it now, or else None."""
    data, device = x._contents, x._device
    if not isinstance(data, View):
        return data.scalar if isinstance(data, MapNode) else None
    context = device._context
    if context.is_host:
        return data.numpy()[()]
    if device._deferred_from == NEVER:
        return None
    with context.lock:
        if (host := context.idle_access(data, write=False)) is not None:
            return host[()]
    context.wait_if_looping(data, write=False)
    return None
