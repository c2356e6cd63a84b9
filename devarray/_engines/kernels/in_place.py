"""When a host library may stand in for a kernel."""

from devarray._core.backend import KernelLimits
from devarray._core.context import Context
from devarray._core.dtypes import HostArray
from devarray._core.view import View


def host_arrays(
    context: Context, limits: KernelLimits, out: View, *inputs: View
) -> list[HostArray] | None:
    """Wait for the views and return them, on a CPU device whose memory the host can touch."""
    if limits.shape != "cpu":
        return None
    arrays = []
    for view in (out, *inputs):
        if (array := context.host_access(view, write=view is out)) is None:
            return None
        arrays.append(array)
    return arrays
