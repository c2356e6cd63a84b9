from tests.numpy_functions.case import VECTORS, cases

CASES = [
    *cases(
        """
        np.polyval([2, 0, -1, 3], x)
        np.polyval(x, y)
        np.polyval(np.concatenate([x, x, y]), 0.5)
        np.polyadd(x, [1, 2])
        np.polysub(3, x)
        np.polymul(x, y)
        np.polymul([0, 0, 2], x)
        np.polydiv(x, [2, 1])
        np.polydiv([1, 2], np.append(2, x))
        np.polydiv(np.convolve(x, [1, 2]), [1, 2])
        np.polyder(x), np.polyder(x, 3), np.polyder(x, 0), np.polyder(x, 9)
        np.polyint(x), np.polyint(x, 2, 5), np.polyint(x, 2, [1, 2, 3]), np.polyint(x, 0)
        np.poly(x)
        np.poly(np.concatenate([x, x.conj()]))
        r = np.roots(x); np.sort(abs(r)), r.sum(), r.dtype
        np.sort(np.roots([0, 1, -3, 2, 0, 0]))
        np.roots([0, 0]), np.roots([3, 0])
        """,
        dtypes="dqfhFD",
        shapes=VECTORS,
        tolerance=1000,
    ),
    *cases("np.poly(x).real", dtypes="dq", shapes=((3, 3), (2, 3), (0, 0)), tolerance=1000),
    *cases(
        """
        np.polyfit(x, y, 2)
        np.polyfit(x, np.stack([y, x], axis=-1), 1, w=np.arange(x.size) + 1)
        np.polyfit(x, y, 2, full=True)
        np.polyfit(x, y, 2, 0.5, True)
        np.polyfit(x, y, 1, cov=True)
        np.polyfit(x, np.stack([y, y * y], axis=-1), 1, cov=True)
        np.polyfit(x, y, 0, cov="unscaled")
        """,
        dtypes="dq",
        shapes=((12,), (0,), (2, 2)),
        tolerance=10_000,
    ),
    *cases(
        """
        p = np.poly1d(x); p.c, p.order, len(p), p.variable, p(y), p(2), p[0], p[99], [*p]
        p = np.poly1d(x); (p + np.poly1d([0, 1, 2])).c, (1 - p).c, (-p).c
        p = np.poly1d(x); (p * p).c, (3 * p).c
        p = np.poly1d(x); [r.c for r in p / [2, 1]], (p / 2).c
        p = np.poly1d(x); (p**5).c, (p**0).c
        p = np.poly1d([3, 0, 1, 2]); x * p, x - p, x == p, x[0] * p, np.array(p, complex)
        p = np.poly1d(x); q = np.poly1d(p); q[0] = 2; (+p).c, (p - [1, 2]).c, (p - q).c
        p = np.poly1d([2, 1]); (3 / p).c, [r.c for r in [4, 1, 3] / p]
        np.poly1d([2, 0, 1])(np.poly1d(x)).c
        p = np.poly1d(x); p.deriv().c, p.integ(2, 1).c, np.polyder(p).c, np.polyadd([1], p).c
        p = np.poly1d(x); p == np.poly1d(x), p != np.poly1d(y), p == 1
        p = np.poly1d(x * 1); p[9] = 2; p[0] = 1; p.coeffs *= 2; p.c
        p = np.poly1d([1, 2], True); p.c, np.sort(p.r)
        """,
        dtypes="dqF",
        shapes=((4,), (1,), (0,), (2, 2)),
    ),
    *cases(
        "p = np.poly1d(x, variable='z'); str(p), repr(p)",
        dtypes="dqD",
        shapes=VECTORS,
        downloads=True,
    ),
]
