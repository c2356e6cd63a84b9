from tests.numpy_functions.case import cases

FEW = ((4, 5), (), (0,))

CASES = [
    *cases(
        """
        np.clip(x, -1, 3), np.clip(x, 0.5, None), np.clip(x, None, y), np.clip(x, y, 2.5)
        np.clip(x * 1, min=-1000), np.clip(x, max=0.5), np.clip(x * 1), np.clip(3, x, y)
        np.clip(x, 0, 1, out=y), np.clip(x * 1, -1000, 1000, out=np.zeros(x.shape, complex))
        np.clip(x, 0, 2, y, where=m), np.clip(x, 0, 1, dtype=complex)
        np.clip(x.real, 0.5, 2.5, out=y, casting="unsafe")
        np.round(x), np.around(x * 7, -1), np.round(x * 1, 2)
        np.round(x * 1, 1, out=np.zeros(x.shape, complex)) if x.dtype.char in "dD" else 0
        np.fix(x * 3), np.fix(x, out=y)
        np.real(x), np.imag(x), np.isreal(x), np.iscomplex(x * m), np.angle(x), np.angle(x, True)
        np.real_if_close(x), np.real_if_close(x + 1e-20j), np.real_if_close(x + 0.1j, 0.5)
        np.sinc(x * m / 3), np.sinc(x * 0)
        np.i0(x * 5)
        np.isscalar(np.real(1 + 2j)), np.imag(1 + 2j), np.real([1j])
        np.array_equal(x, x * 1), np.array_equal(x, y), np.array_equal(x, [x]), np.array_equal(1, 1)
        [f(x, other) for f in (np.array_equal, np.array_equiv) for other in (None, [[1], [1, 2]])]
        np.array_equiv(x, [x, x]), np.array_equiv(x, y), np.array_equiv(x, [1, 2, 3])
        """,
        shapes=FEW,
    ),
    *cases(
        """
        np.nan_to_num(x), np.nan_to_num(x, nan=2, posinf=3, neginf=-4.5)
        np.nan_to_num(x, copy=False, posinf=1, neginf=2)
        np.nan_to_num(x, nan=np.ones(()) * (1j if x.ndim else 2))
        np.isposinf(x), np.isneginf(x, out=m)
        np.isclose(x, y), np.isclose(x, x, equal_nan=True), np.isclose(x, 1, 0.5), np.isclose(0, y)
        np.isclose(x, y, atol=m * 2), np.isclose(x, np.inf), np.isclose(1, 1 + 1e-7)
        np.allclose(x, x), np.allclose(x, x, equal_nan=True), np.allclose(x, y, atol=20)
        np.array_equal(x, x), np.array_equal(x, x, equal_nan=True)
        """,
        shapes=((9,), (), (0,)),
        values="special",
    ),
    *cases(
        "x.imag = y.real[::-1] * np.inf; np.nan_to_num(x, nan=2, posinf=3)", "DF", [(9,)], "special"
    ),
    *cases("np.clip(x, 0, y), np.clip(x, np.nan, 1), np.fix(x)", "df", ((9,),), "special"),
    *cases(
        """
        np.packbits(x), np.packbits(x, 0), np.packbits(x, -1, bitorder="little")
        np.unpackbits(x), np.unpackbits(x, 0), np.unpackbits(x, -1, bitorder="little")
        np.unpackbits(x, count=-3)
        """,
        "B?qd",
        ((19,), (9, 3), (2, 16), (), (3, 0)),
        "wide",
    ),
    *cases("np.unpackbits(x, -1, 5), np.unpackbits(x, count=500)", "B", ((9, 3), ()), "wide"),
    *cases(
        """
        old = np.seterr("ignore", over="warn"); new = np.geterr(); np.seterr(**old); old, new
        np.errstate(divide="ignore")(np.geterr)(), np.errstate(all="ignore")(np.divide)(1, 0)
        np.seterrcall(None), np.geterrcall(), np.setbufsize(np.getbufsize())
        """
    ),
]
