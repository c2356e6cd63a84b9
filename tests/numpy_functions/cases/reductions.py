from tests.numpy_functions.case import cases

LINES = ((7,), (4, 5), (2, 3, 4), (3, 0))


def each(names, *patterns):
    return "\n".join(p.replace("F", f"np.{name}") for name in names.split() for p in patterns)


CASES = [
    *cases(
        each(
            "sum prod max min amax amin all any mean var std ptp argmax argmin count_nonzero",
            "F(x), F(x, keepdims=True)",
            "F(x, 0), F(x, axis=-1, keepdims=True)",
        )
    ),
    *cases(
        each(
            "sum max any mean nansum nanprod nanmax nanmin nanmean nanvar nanstd nanargmax "
            "nanargmin nancumsum nancumprod",
            "F(x), F(x, -1)",
        ),
        "dfq",
        LINES,
        "special",
    ),
    *cases(
        each("nansum nanmax nanmin nanmean nanvar nanargmax", "x[m] = np.nan; F(x), F(x, 0)"),
        "DdF",
        ((9,), (8, 3)),
    ),
    *cases(
        each(
            "sum prod max min nansum nanprod nanmax nanmin",
            "F(x, where=m, initial=1), F(x, -1, initial=5), F(x, 0, where=m[0], initial=2)",
        ),
        shapes=LINES,
    ),
    *cases(
        each(
            "sum all any mean var std nanmean nanvar nanstd",
            "F(x, where=m), F(x, -1, where=m, keepdims=True)",
        ),
        shapes=LINES,
    ),
    *cases(
        each(
            "sum prod max mean var any nansum nanmean nanstd",
            "out = np.zeros(x.shape[1:]); F(x, 0, out=out) is out, out",
        ),
        "dq?",
        LINES,
    ),
    *cases(each("cumsum cumprod nancumsum", "F(x, -1, out=y)"), "dqf", LINES),
    *cases(
        each("cumsum cumprod nancumsum", "F(x), F(x, 0, complex)")
        + """
        np.cumulative_sum(x), np.cumulative_prod(x, dtype=complex)
        np.cumulative_sum(x, axis=-1, include_initial=True)
        np.cumulative_prod(x, axis=0, include_initial=True)
        np.cumsum(m, out=np.zeros(m.size, "u4"))
        np.mean([[1, 2, 9], [4, 7, 1]], 1, int, where=[True, False, True])
        np.sum(m * 7, out=np.zeros((), "u8")), np.sum(np.uint8(m), out=np.zeros((), int))
        np.signbit(np.sum(-np.zeros(2), initial=np.array(-0.0)))
        np.sum(x, dtype=complex), np.sum(x.real, dtype="i1"), np.mean(x, dtype=complex)
        np.sum([[1, 2], [3, 4]], 1), np.max((x.size, 2.5)), np.mean(range(4)), np.prod([])
        np.max(x, where=m)  if x.ndim else np.max(x, initial=np.float64(3))
        np.argmax(x, out=np.zeros((), int)), np.ptp(x * 1, out=np.zeros((), complex))
        """
    ),
    *cases(
        """
        np.var(x, ddof=1), np.std(x, correction=1), np.nanvar(x, ddof=1), np.var(x, dtype=complex)
        np.var(x, 0, mean=y[:1] * 1), np.std(x * 1, mean=0.5), np.nanstd(x * 1., mean=y, where=m)
        np.average(x), np.average(x, -1, keepdims=True)
        np.mean(x.real, dtype=int), np.mean(x, (0, -1)[: x.ndim])
        np.average(x, weights=abs(y) + 1), np.average(x, -1, abs(y) + 1, True, keepdims=True)
        np.average(x, 0, range(1, len(x) + 1), returned=True), np.average(x, 0, returned=True)
        np.average(x, tuple(range(x.ndim))[::-1], abs(np.transpose(y)) + 1)
        np.average(x, weights=m)
        """,
        shapes=((7,), (4, 5), (2, 3, 4)),
    ),
]
