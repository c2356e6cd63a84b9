from tests.numpy_functions.case import cases

CASES = [
    *cases(
        """
        np.take(x, [0, -1]), np.take(x, 0), np.take(x, [[0], [0]], axis=-1)
        np.take(x, [-30, 2, 50], mode="wrap"), np.take(x, np.array([-30, 2, 50]), 0, mode="clip")
        np.take(x, [3, 1], out=np.zeros(2, x.dtype)), np.take(x, np.array([True, False]))
        np.take(x, [])
        i = np.array([0, -1]); x[[i[1], 0]], x[[i, i[::-1]]], x[..., [[i[0]], [-1]]], x[[i[:0]]]
        i = np.array([0, -1]); x[[i[1], i[0]]] = y[0]; x[:2][[i[0] < 0, True]]
        x[[np.zeros((0, 2))]]
        np.take_along_axis(x, m * 1, -1), np.take_along_axis(x, np.arange(x.size), None)
        np.choose(m, [x, y]), np.choose(m * 5, (x, 1, y), mode="wrap"), np.choose(m * 1, [5, 6.5])
        np.choose(m * 2, [x, y]), np.choose(m - 1, np.stack([x, y]), mode="clip")
        np.compress([0, 1, 1], x), np.compress([True], x, axis=-1)
        np.extract(m, x), np.extract(y, x)
        np.put(x, [0, -1], [1, 0]); np.put(y, np.arange(y.size), [1, 0, 1]); x
        np.put(x, [100, -100], 1, mode="clip"); np.put(y, 100, x, "wrap"); x
        np.put_along_axis(x, np.ones_like(x, int)[..., :1], y[..., :1], -1)
        np.put_along_axis(x, np.zeros_like(x, int)[:1], 1, 0)
        z = x.copy(); np.put_along_axis(z, np.array([0, -1]), [1, 0], None); z
        np.putmask(x, m, y); np.putmask(y, ~m, [1, 0, 0]); np.putmask(x, ~m, 1)
        np.place(x, m, [1, 0, 1]); np.place(y, m, 1)
        np.copyto(x, y, where=m); np.copyto(y, True, where=~m)
        np.copyto(x, y[None]); np.copyto(y, 2.5)
        np.copyto(x, 2.5, casting="unsafe")
        np.fill_diagonal(x, 1); np.fill_diagonal(y, [1, 0])
        np.nonzero(x * m)
        np.flatnonzero(x * m), np.argwhere(x * m)
        np.tril_indices_from(x), np.triu_indices_from(x, 1)
        [(i, v) for i, v in np.ndenumerate(x)]
        """
    ),
    *cases(
        """
        np.unravel_index([22, 41, 37], (7, 6)), np.unravel_index(1621, (6, 7, 8, 9), order="F")
        np.unravel_index(np.arange(6).reshape(2, 3), 6), np.unravel_index(0, ())
        np.ravel_multi_index(np.array([[3, 6, 6], [4, 5, 1]]), (7, 6), order="F")
        np.ravel_multi_index(([3, 6], [-4, 5]), (4, 4), mode=("clip", "wrap"))
        np.ravel_multi_index((3, 1, 4, 1), (6, 7, 8, 9))
        np.diag_indices(3), np.diag_indices(2, 3), np.diag_indices_from(np.eye(2))
        np.tril_indices(3), np.tril_indices(3, -1, 5), np.triu_indices(4, 2), np.triu_indices(0)
        np.mask_indices(3, np.triu), np.mask_indices(3, np.tril, -1)
        a = np.zeros((7, 3)); np.fill_diagonal(a, [4, 5], wrap=True); a
        a = np.zeros((2, 2, 2), int); np.fill_diagonal(a, 4); a
        list(np.ndindex(2, 3))
        """
    ),
]
