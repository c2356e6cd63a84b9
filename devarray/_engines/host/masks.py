"""Picking the elements of one block by a mask, in the way that suits its pattern."""

import numpy as np

from devarray._core.ops.dtypes import HostArray

_LONG_RUN, _FLAGS_SAMPLED = 16, 1 << 13


def write_kept(out: HostArray, flags: HostArray, source: HostArray | int) -> None:
    """Fill `out` with the first elements that are flagged, or with their positions from an int."""
    if isinstance(source, int):
        np.add(flags.nonzero()[0][: out.size], source, out=out)
    elif out.size == flags.size:
        out[...] = source
    elif _LONG_RUN * out.size > flags.size and _has_long_runs(flags):
        out[...] = source[flags][: out.size]  # which copies a run at a time
    else:  # unlike a boolean index, this has no branch to mispredict
        source.take(flags.nonzero()[0][: out.size], out=out, mode="wrap")


def _has_long_runs(flags: HostArray) -> bool:
    if flags.size < _FLAGS_SAMPLED:
        return False
    first = flags[:_FLAGS_SAMPLED]
    return bool(_LONG_RUN * np.count_nonzero(first[1:] != first[:-1]) < _FLAGS_SAMPLED)
