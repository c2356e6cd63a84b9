"""A case is source text that reads the same with `np` as NumPy and as `devarray.numpy`.

It may use `x` and `y`, arrays of one dtype and shape, and `m`, a mask of that shape. It may begin
with statements, separated by semicolons, and ends with the expression whose value is compared. What
it writes to `x` and `y` is compared too. Where NumPy raises, so must we, and the same type.
A comment such as `# NumPy >= 2.6` or `# NumPy < 2.5` says beside which versions it is compared.
"""

import re
from typing import NamedTuple

from tests.support.versions import needs_numpy

ANY_SHAPE = ((7,), (4, 5), (2, 3, 4), (), (0,), (3, 0))
VECTORS = ((7,), (1,), (0,))
SQUARES = ((4, 4), (2, 3, 3), (0, 0))


class Case(NamedTuple):
    source: str
    dtypes: str
    shapes: tuple
    values: str
    tolerance: int
    downloads: bool

    @property
    def marks(self):
        return [needs_numpy(*bound) for bound in re.findall(r"# NumPy (>=|<) (\S+)", self.source)]


def cases(text, dtypes="dqf?BhFD", shapes=ANY_SHAPE, values="small", tolerance=64, downloads=False):
    """Return a case for each line of `text`.

    Args:
        dtypes: NumPy's characters. Off `cpu`, only the first is tried.
        values: "small" for integers under 10 in size and floats near 1; "ties" for few distinct
            values; "special" for NaN, infinities and both zeros among floats; "wide" for integers
            of the dtype's whole range.
        tolerance: In units of the result's epsilon, times its largest finite element.
        downloads: Whether the function's purpose is to bring data to the host, as in printing.
    """
    lines = filter(None, map(str.strip, text.splitlines()))
    return [Case(line, dtypes, tuple(shapes), values, tolerance, downloads) for line in lines]
