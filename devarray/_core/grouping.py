"""The part of the compute seam that groups rows. The rules in `engine.py` hold here too."""

from typing import Literal, NamedTuple, Protocol

from devarray._core.memory.view import View

Combination = Literal["sum", "prod", "min", "max"]
MOST_KEYS_LOOKED_UP = (1 << 32) - 2  # a slot holds a key's number in 32 bits


class Codes(NamedTuple):
    """Each row's segment, as contiguous int32 or int64 in range.

    With `are_indices` they are as for NumPy's `ufunc.at`: negative ones count back, and a float sum
    need be no more accurate than one in sequence.
    """

    codes: View
    are_indices: bool = False


class Runs(NamedTuple):
    """Each segment's first row, as contiguous int64 from 0 to the last row.

    A run stops where the next starts, and the last at the end. Each has at least its first row.
    With an `order`, the runs are of `values[order]`.
    """

    starts: View
    order: View | None = None


class Grouping(Protocol):
    def segment_reduce(
        self, combination: Combination, out: View, values: View, segments: Codes | Runs
    ) -> None:
        """Combine the rows of `values` (rows, width) into the contiguous `out` (segments, width).

        Only a sum or a product may widen, from a real dtype, and no sum is complex. A segment with
        no rows gives the `identity`. NaNs propagate. Float sums are about as accurate as pairwise
        ones or better, and repeat exactly. No product leaves the range unless one in sequence does.
        A sum of nothing but -0.0 is -0.0 by `Runs`, as in `reduceat`, and 0.0 by `Codes`.
        """

    def takes_codes(self, segments: int) -> bool:
        """Whether `segment_reduce` should get `Codes`, rather than rows sorted into `Runs`."""

    def segment_scan(self, out: View, values: View, starts: View) -> None:
        """Write running sums of real (rows, width) `values` that restart at each of `starts`.

        Those are int64, and ascend from 0. `out` is contiguous, and may be wider than `values`.
        """

    def count_codes(self, out: View, codes: View) -> None:
        """Count each of 0, 1, 2... among integers, which are in range. `out` is int64.

        Here and below, all views are contiguous and 1-D.
        """

    def find_bins(self, out: View, values: View, edges: View) -> None:
        """Write the int64 bin of each real value, compared in the dtype of the ascending `edges`.

        A bin includes its lower edge, and the last its upper too. A value that is in none gets the
        number of bins, which is at least one. It is quickest where the edges are evenly spaced.
        """

    def count_bins(self, out: View, values: View, edges: View) -> None:
        """Count the results of `find_bins`, without storing them. `out` is as long as `edges`."""

    def look_up(
        self, out: View, absent: View, keys: View, needles: View, labels: View | None
    ) -> None:
        """Write each needle's position in `keys`, or its int64 label there, or -1 if it is absent.

        `out` is int64, or without labels may be int32. `absent` gets a bool for each needle.
        `keys` are distinct ascending integers, of the needles' dtype.
        """
