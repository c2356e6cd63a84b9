from tests.numpy_functions.case import SQUARES, cases

UNARY = """
abs absolute acos acosh arccos arccosh arcsin arcsinh arctan arctanh asin asinh atan atanh cbrt ceil
conj conjugate cos cosh deg2rad degrees exp exp2 expm1 fabs floor frexp isfinite isinf isnan log
log10 log1p log2 logical_not modf negative rad2deg radians rint sign signbit sin sinh sqrt
square tan tanh trunc
"""
BINARY = """
add arctan2 atan2 copysign divide equal fmax fmin fmod greater greater_equal heaviside hypot less
less_equal logaddexp logaddexp2 logical_and logical_or logical_xor maximum minimum mod multiply
not_equal remainder subtract true_divide
"""
BITWISE = """
bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor gcd lcm left_shift
right_shift
"""
FEW = ((7,), (), (3, 0))
LINES = ((7,), (4, 5), (2, 1, 3), (0,), (3, 0))


def each(names, *patterns):
    return "\n".join(
        ", ".join(pattern.replace("F", f"np.{name}") for pattern in patterns)
        for name in names.split()
    )


CASES = [
    *cases(each(UNARY, "F(x)"), "dqf?h", FEW, "special"),
    *cases("np.positive(x)", "dqfhD", FEW, "special"),
    *cases(each("abs conj exp2 rint sign sqrt isnan", "F(x)"), "DF", FEW),
    *cases(each(BINARY, "F(x, y)", "F(x, 2)", "F(0.5, y)"), "dqfh?", FEW, "special"),
    *cases(each("add fmax fmin less logical_or float_power", "F(x, y)"), "DFB", FEW),
    *cases(each(BITWISE, "F(x, y)", "F(x, 3)"), "qBi?d", FEW),
    *cases(each("bitwise_count bitwise_invert bitwise_not invert", "F(x)"), "qbIQ?d", FEW, "wide"),
    *cases(
        """
        np.floor_divide(x, y), np.divmod(x, y), np.divmod(x, 3), divmod(7, y)
        np.power(abs(x), abs(y)), np.pow(x, 2), np.float_power(abs(x), y)
        np.power(x, -1)
        np.reciprocal(x * x + 1)
        np.nextafter(x, y), np.spacing(x * 1.0), np.ldexp(x, 3), np.ldexp(x, m * 5)
        np.logical_and(x, 1000), np.less(x, 2**70), np.less(x, 1000, dtype=bool)
        """,
        "dqfh",
        FEW,
    ),
    *cases(
        """
        np.add(1, 2.5), np.cbrt(8), np.fabs(-1), np.sqrt([1, 4]), np.fmax(np.float32(1), 2)
        np.ldexp(3, 2), np.gcd([12, 20], range(2)), np.add(1, 2, dtype="f4"), np.frexp(12)
        np.add.nin, np.divmod.nout, np.modf.nargs, np.multiply.identity, np.maximum.identity
        repr(np.abs), np.mod.__name__, np.matmul.signature, np.add.signature
        isinstance(np.sin, np.ufunc), "dd->d" in np.add.types
        np.add.resolve_dtypes((np.dtype("f4"), int, None))
        np.add(x, y, out=x) is x
        np.add(x, y, y); np.negative(x, out=(x,)); x
        np.multiply(x, 2, out=y, where=m)
        np.sqrt(x * x, where=m, out=np.zeros(x.shape, complex))
        np.add(x, y, out=np.zeros((2, *x.shape), complex))
        np.add(x, 0.5, out=x)
        np.add(x.real, 0.5, out=np.zeros(x.shape, int), casting="unsafe")
        np.add(x, y, dtype="c8"), np.add(x, 1, dtype=complex), np.less(x, y, dtype=bool)
        np.multiply(x.real, 2.5, dtype="i2", casting="unsafe")
        np.add(x, y, signature="DD->D"), np.add(x, y, signature=(None, None, "D"))
        np.add(x, np.float64(1), casting="no")
        np.add(x, y, casting="equiv")
        np.less(x, y, out=m), np.greater(x, y, out=y)
        np.add(x, 1, where=[True], out=None), np.add(x, y, where=False, out=x)
        np.add(x, y, order="F").T.ravel(), np.add(x, y, order="A"), np.add(x, y, subok=False)
        z = np.add(x, y, out=...); z[...] = 1; z  # NumPy >= 2.4
        np.power(x, m * 3 - 1, out=x * 1 + 0, where=m) if x.ndim else 0
        np.power(x, 2, out=x), np.power(2, m * 2, y)
        z = x[None] * 1; np.power(z, -1, out=z)
        z = x[None] * np.int64(1); np.power(z, m * 3 - 1, out=z)
        np.modf(x.real * 1.5, out=(np.zeros((2, *x.shape)), None))
        np.divmod(x, 3, out=(x, y))
        np.modf(x * 1.5, out=(None, np.zeros(x.shape)), where=True)
        np.subtract.outer(x, y), np.multiply.outer(x, [1, 2]), np.add.outer(2, x, dtype=complex)
        """,
        "dqf?BF",
        ((4, 5), (), (0,)),
    ),
    *cases("np.add(x, y, dtype=int)", "hd?Q", FEW),
    *cases(
        """
        np.add(x[1:], x[:-1], out=x[1:]), np.multiply(x, x[::-1], x)
        np.add(x, y, out=x[:1])
        """,
        shapes=((7,), (1, 3)),
    ),
    *cases(
        each(
            "add multiply maximum minimum fmax fmin logical_and logical_or logical_xor hypot "
            "logaddexp bitwise_and bitwise_xor gcd subtract divide",
            "F.reduce(x)",
            "F.reduce(x, -1, keepdims=True, initial=3)",
            "F.reduce(x, where=m, initial=1)",
        ).replace("), np", ")\nnp"),
        "qdfh",
        LINES,
    ),
    *cases(
        each(
            "add multiply maximum minimum fmax logical_and logical_xor bitwise_or logaddexp lcm "
            "subtract divide",
            "F.accumulate(x)",
            "F.accumulate(x, axis=-1)",
        ),
        "qdfh",
        LINES,
    ),
    *cases(
        each("maximum minimum fmax fmin", "F.accumulate(x)", "F.reduce(x, None)"),
        "df?",
        ((3000,), (70, 40)),
        "special",
    ),
    *cases(
        each("bitwise_and bitwise_or bitwise_xor", "F.accumulate(x | 6)", "F.reduce(x & 125 | 6)"),
        "qB",
        ((5000,), (70, 40)),
        "wide",
    ),
    *cases(
        """
        np.add.reduce(x, (0, -1), complex), np.bitwise_or.reduce(m, None), np.equal.reduce(m)
        np.add.reduce(x, None, out=np.zeros((), complex)), np.add.reduce(x, ())
        np.add.reduce(x, initial=None)
        z = np.add.reduce(x, None, out=...); z += 1; z  # NumPy >= 2.4
        np.subtract.reduce(x * 1, None)
        np.add.accumulate(x, out=y), np.maximum.accumulate(x, dtype=complex)
        """
    ),
    *cases(
        each("add multiply maximum fmin subtract logical_xor", "F.at(x, [0, 2, 0, -1], y[:4])")
        + "\n"
        + each("add minimum logaddexp", "F.reduceat(x, [0, 3, 1, 1])")
        + """
        np.add.at(x, m, 1), np.add.at(x, slice(1, 3), 2)
        np.add.reduceat(x, [0, 2], -1, complex), np.add.reduceat(x, [1, 2], out=y[:2])
        """,
        "dqfh",
        ((7,), (4, 5)),
    ),
    *cases(  # These take one step after another, and read how many each index needs.
        """
        np.negative.at(x, [1, 1, 2])
        np.subtract.reduceat(x, [0, 3, 1, 1])
        """,
        "dq",
        ((7,), (4, 5)),
        downloads=True,
    ),
    *cases(
        """
        np.matmul(x, y), np.vecdot(x, y)
        np.matvec(x, y[..., 0, :]), np.vecmat(x[..., 0], y)  # NumPy >= 2.4
        np.matmul(x, y, out=x)  # NumPy >= 2.4
        np.matmul(x, y, dtype=complex), np.matmul(x, y, order="F")
        np.matmul(x, y, axes=[(-1, -2), (-2, -1), (1, 0)]), np.vecdot(x, y, axes=[-1, -2])
        np.vecdot(x, y, axis=-2), np.vecdot(x, y, axis=0, keepdims=True)
        np.matvec(x, y[..., 0], axes=[(-1, -2), -1, 0])  # NumPy >= 2.4
        np.matmul(x, y, out=np.zeros((2, *x.shape), complex))  # NumPy >= 2.4
        """,
        shapes=SQUARES,
    ),
]
