from tests.numpy_functions.case import cases

CASES = [
    *cases(
        """
        np.where(m, x, y), np.where(x, 1, 0.5), np.where(m, x, 0), np.where(True, x, [[1]])
        np.where(x * m)
        np.select([m, ~m & (x == y)], [x, True], y), np.select([m], [x], False)
        np.select([m, m], [1, 2.5])
        np.piecewise(x, [m], [lambda v, k: v * k, 1], True), np.piecewise(x, [m, x == y], [0, 1])
        np.piecewise(x, m, [lambda v: v * v]) if x.size > 1 else x
        np.apply_along_axis(lambda v, k: v[::-1] * k, 0, x, k=2), np.apply_along_axis(len, -1, x)
        np.apply_along_axis(np.diag, 0, x), np.apply_along_axis(lambda v: (v[0], 1), -1, x)
        np.apply_over_axes(lambda a, axis: a.sum(axis), x[None], [0, -1])
        np.vectorize(lambda u, v: (u[::-1] * v, v), signature="(n), () -> (n), ()")(x, y[..., 0])
        np.vectorize(np.diag, otypes=[complex], signature="(n)->(n,n)")(x)
        np.lib.stride_tricks.sliding_window_view(x, 2, -1)
        np.lib.stride_tricks.sliding_window_view(x, (2,) * x.ndim)
        v = np.lib.stride_tricks.sliding_window_view(x, 3, 0, writeable=True); v[0] = 1; v
        s = x.dtype.itemsize; np.lib.stride_tricks.as_strided(x.copy(), (x.size // 2, 2), (s, s))
        np.lib.stride_tricks.as_strided(x)
        np.shares_memory(x, y), np.shares_memory(x, x[...]), np.may_share_memory(x, x[()])
        [f(x[::2], x[1::2]) for f in (np.shares_memory, np.may_share_memory)] if x.ndim == 1 else 0
        [[*np.nditer(x.copy().transpose(), ["zerosize_ok"], order=o)] for o in "KCF"]
        i = np.nditer(x.copy(), ["multi_index", "f_index"]); [(i.multi_index, i.index) for _ in i]
        [run for run in np.nditer(x.copy(), ["external_loop"], order="F")]
        [a.__setitem__(..., b) for a, b in np.nditer([x, y], [], [["readwrite"], ["readonly"]])]
        it = np.nditer([x, 2, None]); [c.__setitem__(..., a * b) for a, b, c in it]; it.operands[2]
        [v + 0 for v in np.nditer(x, ["buffered"], op_dtypes=complex, order="C")]
        i, j = np.nested_iters(x, [[1], [0]], order="C"); [[*j] for _ in i]
        i = np.nditer([x, m], order="C"); i.iternext(); j = i.copy(); [*j], [*i], i.dtypes
        i = np.nditer(x, ["multi_index"], order="C"); i.iterindex = 3; i.multi_index, i.value
        i = np.nditer([x, y], [], ["readwrite"], order="C"); i[:] = 1, 0; i.iternext(); i[1] = 1; 0
        np.vectorize(np.sum, otypes=[complex], signature="(n)->()")(x[None][:0])
        """
    ),
    *cases(
        """
        np.emath.sqrt(x), np.emath.sqrt(x * x), np.emath.sqrt(-1), np.emath.logn(2, x + 20)
        np.emath.log(x - 20), np.emath.log2(x - 20), np.emath.log10(x + 20)
        np.emath.power(x + 20, [[[[-2]]]]), np.emath.power(x, 2)
        np.emath.arccos(x * 3), np.emath.arcsin(x * 3), np.emath.arctanh(x * 3), np.emath.arccos(1)
        """,
        "dqfD",
    ),
    *cases(
        """
        np.array2string(x), np.array_str(x, precision=2), np.array_repr(x), str(x)
        np.array2string(x, 30, 2, True, ", ", "x = ", threshold=3, edgeitems=1, sign="+")
        np.array2string(x, formatter={"all": lambda v: f"<{v}>"})
        np.array_repr(np.resize(x, (40, 50)))  # NumPy >= 2.4
        np.array_repr(np.resize(x, 1001), 40, 1)  # NumPy >= 2.4
        np.printoptions(precision=2, threshold=5)(str)(x)
        old = np.get_printoptions(); np.set_printoptions(**old); np.get_printoptions() == old
        """,
        downloads=True,
    ),
    *cases("np.format_float_positional(x[0]), np.format_float_scientific(x[0], 3)", "df", [(7,)]),
    *cases("np.binary_repr(x[0], 8), np.base_repr(x[1], 3, 1), np.binary_repr(5)", "qB", [(7,)]),
    *cases(
        """
        np.ndarray((2, 0), np.int8), np.isfortran(np.ndarray((2, 3), order="F"))
        np.ndarray((2,), int, np.array([1, 2, 3]), offset=8)
        np.ndarray((2, 2), np.uint16, bytes(range(8)), order="F")
        np.ndarray(2, float, np.arange(5.0), 32, (-16,))
        [isinstance(a, np.ndarray) for a in (np.ones(2), np.ones(()), np.ones(2)[0], [1], 1.0)]
        """
    ),
]
