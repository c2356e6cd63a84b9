from tests.numpy_functions.case import cases

UNEVEN = "t = np.arange(len(x)) ** 2;"

CASES = [
    *cases(
        f"""
        np.diff(x)
        np.diff(x, 0) is x
        np.diff(x, 2, 0)
        np.diff(x, prepend=1, append=y)
        np.ediff1d(x)
        np.ediff1d(x, y, to_begin=[True])
        np.ediff1d(x, to_end=0.5)
        np.gradient(x)
        np.gradient(x, 0.5, edge_order=2)
        np.gradient(x, 2, 3, axis=(-1, 0))
        np.trapezoid(x)
        np.trapezoid(x, y)
        np.trapezoid(x, dx=3, axis=0)
        {UNEVEN} np.trapezoid(x, t, axis=0)
        """
    ),
    *cases(
        f"""
        np.gradient(x, np.arange(len(x)) * 2, axis=0)
        np.gradient(x, np.arange(4), axis=0)
        {UNEVEN} np.gradient(x, t, axis=0)
        {UNEVEN} np.gradient(x, t / 2, axis=0, edge_order=2)
        """,
        dtypes="dqfBD",
        shapes=((7,), (4, 5), (2, 3, 4), (3, 0)),
    ),
    *cases(
        """
        np.unwrap(x * 5)
        np.unwrap(x * 5, 6, axis=0)
        np.unwrap(x, period=4)
        np.unwrap(x, period=5)
        np.unwrap(x, period=0.75)
        """,
        dtypes="dqfh",
    ),
    *cases(
        """
        np.interp(x, [-1, 0, 0.5, 4], [3, 1, 2, 7])
        np.interp(x, [-1, 0, 0, 1], [3, 1, 2j, 7], left=-5, right=1j)
        np.interp(x, [0], [2], 1, 3)
        np.interp(x, [5, -1, 0.5], [3, 1, 2], period=-2.5)
        np.interp(0.25, np.sort(y), x)
        """,
        dtypes="dqfB",
    ),
    *cases("np.interp(x, np.sort(y), x)", dtypes="dqfB", shapes=[(7,), (4, 5), ()]),
    *cases("np.interp(x, x, x)  # NumPy >= 2.6", shapes=[(0,)]),
    *cases(
        """
        np.interp(x, [-1, 0, 1], [3, 1, 2])
        np.interp(x, [0], [2])
        np.interp(np.arange(-1, 13, 0.25), np.arange(12), x)
        np.interp(x, [-np.inf, 0, np.inf], [4, 4, 1])
        np.interp(x, [-9, 9], [np.inf, np.inf])
        np.gradient(x, np.arange(12))
        np.unwrap(x)
        """,
        dtypes="d",
        shapes=((12,),),
        values="special",
    ),
    *cases(
        """
        np.bartlett(6), np.bartlett(1), np.bartlett(0)
        np.blackman(7), np.blackman(-1)
        np.hamming(4.0), np.hamming(np.uint8(5))
        np.hanning(2), np.hanning(9)
        np.kaiser(8, 14), np.kaiser(1, 2), np.kaiser(0, 2)
        """
    ),
    *cases(
        """
        np.cov(x)
        np.cov(x, y)
        np.cov(x, y, rowvar=False, bias=True)  # NumPy >= 2.4
        np.cov(x, ddof=2)
        np.cov(x, dtype=np.complex64)
        np.cov(x, fweights=np.arange(x.shape[-1]) + 1)
        np.cov(x, aweights=np.arange(x.shape[-1]) / 2)
        w = np.arange(x.shape[-1]); np.cov(x, y, ddof=2, fweights=w + 1.0, aweights=w * w)
        np.corrcoef(x)
        np.corrcoef(x, y, rowvar=False)  # NumPy >= 2.4
        """,
        dtypes="dqf?F",
        shapes=((7,), (4, 5), (1, 6), (2, 3, 4), (0, 3), (3, 0)),
    ),
]
