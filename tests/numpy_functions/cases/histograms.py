from tests.numpy_functions.case import VECTORS, cases

REAL = "dqfBh?"
CASES = [
    *cases(
        """
        np.histogram(x)
        np.histogram(x, 4, (-1, 2))
        np.histogram(x, 3, (x.min() * 1, x.max() * 1))
        np.histogram(x, [-3, 0, 0, 0.5, 1, 8])
        np.histogram(x, [-np.inf, 0, np.inf], weights=y * 2)
        np.histogram(x, [1])
        np.histogram(x, 5, weights=y * 1j)
        np.histogram(x, 5, weights=y)
        np.histogram(x, [-9, 0, 1, 9], density=True, weights=m + 1)
        np.histogram(x, 3, density=True)
        np.digitize(x, [-1, 0, 0, 0.5, 3])
        np.digitize(x, [3, 1, 0, -2], right=True)
        np.digitize(x, [])
        np.digitize([0, 1], x)
        """,
        REAL,
    ),
    *cases(
        """
        np.histogram_bin_edges(x, 7)  # NumPy >= 2.4
        np.histogram_bin_edges(x, 7, (0.1, 0.1), y)
        np.histogram_bin_edges(x, 3, (0, np.float32(0.7)))
        np.histogram(x, 6)  # NumPy >= 2.4
        """,
        REAL,
        values="wide",
        tolerance=0,
    ),
    *cases(
        """
        np.histogram(x, 4, (-1, 1))
        np.histogram(x, [-np.inf, 0, np.inf])
        np.histogram(x)
        np.digitize(x, [-1, 0, np.inf], True)
        """,
        "df",
        values="special",
    ),
    *cases(
        "\n".join(
            f"np.histogram(x, {rule!r})\nnp.histogram_bin_edges(x, {rule!r}, (0, 5))"
            for rule in ("auto", "doane", "fd", "rice", "scott", "sqrt", "sturges")
        ),
        "dqfB",
        [(400,), (7, 7), (2,), (1,), (0,)],
        tolerance=0,
    ),
    *cases("np.histogram_bin_edges(x, 'stone')", "dh", [(300,), (1,)], tolerance=0),
    *cases(
        """
        np.histogram2d(x, y)
        np.histogram2d(x, y, (2, 3), [(-1, 1), (0, 2)])
        np.histogram2d(x, y, [-5, 0, 1, 5], weights=x)
        np.histogram2d(x, y * 0.5, [[-9, 0, 9], 3], density=True)
        np.histogramdd([x, y, x], 3)
        np.histogramdd(x, [4], [(0, 1)], weights=y)
        """,
        "dqfB",
        ((40,), (1,), (0,)),
    ),
    *cases(
        """
        np.histogramdd(x, (2, 3, 4))
        np.histogramdd(x, [[-9, 0, 9], 2, 1], [None, (-9, 9), None], True, y[:, 0] ** 2 + 1)
        """,
        "dqf",
        ((30, 3), (0, 3), (5, 2), (2, 2, 3)),
    ),
    *cases("np.bincount(x)\nnp.bincount(abs(x), minlength=12)", "qB?hd", (*VECTORS, (2, 2), ())),
    *cases("np.bincount(abs(x), y / 3, 4)", "qBh", VECTORS[:2]),
    *cases("np.bincount([]), np.bincount([2, 0, 2], [1, 2, 3])"),
]
