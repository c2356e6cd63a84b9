"""Prints the value of each line of a file. It must print the same under the launcher as without."""

import functools
import io
import re
import sys
import warnings
import zlib
from pathlib import Path

import numpy as np

LIMIT = 2
STANDARD = "array copy ctypes decimal fractions json numbers pickle statistics"
SCIPY = "fft integrate interpolate linalg ndimage optimize signal sparse spatial special stats"
IMPORTS = {
    **{name: f"import {name}" for name in STANDARD.split()},
    **{name: f"from scipy import {name}" for name in SCIPY.split()},
    "Image": "from PIL import Image",
    "pd": "import pandas as pd",
    "pa": "import pyarrow as pa",
    "pl": "import polars as pl",
    "plt": "import matplotlib.pyplot as plt",
}


class Sub(np.ndarray):
    def __new__(cls, array):
        return np.asarray(array).view(cls)


def changed(change, array):
    change(array)
    return array


def reloaded(save, *args, allow_pickle=False, **arrays):
    save(file := io.BytesIO(), *args, **arrays)
    file.seek(0)
    return np.load(file, allow_pickle=allow_pickle)


def double_each(x):
    with np.nditer(x, op_flags=["readwrite"]) as elements:
        for element in elements:
            element[...] = 2 * element


def guarded(compute, **modes):
    """Under these modes of `errstate`, or with none, while warnings are errors."""
    with np.errstate(**modes), warnings.catch_warnings(action="ignore" if modes else "error"):
        try:
            return compute()
        except (FloatingPointError, RuntimeWarning) as error:
            return error


def through_masked(x):
    masked = np.ma.array(x)
    masked[0] = 7
    x[1] = 9
    return masked.tolist(), x.tolist()


def assigned(x):
    import pandas as pd

    frame = pd.DataFrame({"a": x})
    frame["b"], frame["c"] = x * 2, x.mean()
    frame.loc[0, "a"], frame.at[1, "a"], frame.iloc[2, 0] = x[3], x[2], x[0]
    return frame.to_csv(), frame.dtypes.tolist(), x


@functools.cache
def axes():
    from matplotlib.figure import Figure

    return Figure(figsize=(1, 1), dpi=40).add_axes((0, 0, 1, 1), frameon=False)


def drawn(draw):
    pixels = io.BytesIO()
    axes().clear()
    draw(axes())
    axes().set_axis_off()
    axes().figure.savefig(pixels, format="raw")
    return zlib.crc32(pixels.getvalue())


for line in Path(sys.argv[1]).read_text().splitlines():
    for name in re.findall(r"(?<![\w.])(\w+)\.", line):
        exec(IMPORTS.get(name, ""))
    x, y = np.array([1.0, 2, 3, 4, 5, 6]), np.array([0.0] * 6)
    m, i = np.array([[1.0, 2, 3], [4, 5, 6]]), np.array([2, 0, 1])
    try:
        print(line, "gives", " ".join(repr(eval(line)).split()))
    except TypeError as error:
        print(line, "raises", error)
