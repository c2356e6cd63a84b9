from tests.numpy_functions.case import ANY_SHAPE, SQUARES, cases

MATRICES = (*SQUARES, (5, 3), (3, 5), (3, 0), (3,))
# Far from singular, and so with well-defined factors.
REGULAR = "a = x + 40 * np.eye(x.shape[-1], dtype=x.dtype);"

CASES = [
    *cases(
        f"""
        np.linalg.det(x)
        np.linalg.slogdet(x)
        {REGULAR} np.linalg.inv(a)
        {REGULAR} np.linalg.solve(a, y)
        {REGULAR} np.linalg.solve(a, np.ones(a.shape[-1]))
        {REGULAR} np.linalg.cholesky(a)
        {REGULAR} np.linalg.cholesky(a, upper=True)
        {REGULAR} np.linalg.matrix_power(a, -2)
        np.linalg.matrix_power(x, 3)
        np.linalg.eigvalsh(x)
        np.linalg.eigvalsh(x, "U")
        w, v = r = np.linalg.eigh(x, UPLO="u"); r._fields, w, (v * w[..., None, :]) @ v.conj().mT
        w = np.linalg.eigvals(x); w.sum(-1), np.sort(abs(w))
        w, v = np.linalg.eig(x); x @ v - v * w[..., None, :] + 10, w.sum(-1)
        np.linalg.eig(np.triu(x) * 0 + np.eye(x.shape[-1], dtype=x.dtype))
        q, r = np.linalg.qr(x); q @ r, abs(r)
        q, r = np.linalg.qr(x, "complete"); q @ r, q.shape
        np.linalg.qr(x, mode="r")
        np.linalg.qr(x, mode="raw")
        u, s, v = np.linalg.svd(x); u.shape, s, v.shape
        u, s, v = np.linalg.svd(x, False); (u * s[..., None, :]) @ v
        u, s, v = np.linalg.svd(x, hermitian=True); s, (u * s[..., None, :]) @ v
        np.linalg.svd(x, compute_uv=False)
        np.linalg.svd(x, compute_uv=False, hermitian=True)
        np.linalg.svdvals(x)
        np.linalg.matrix_rank(x)  # NumPy >= 2.4
        np.linalg.matrix_rank(x, 1.5)
        np.linalg.matrix_rank(x, hermitian=True, rtol=0.4)  # NumPy >= 2.4
        np.linalg.matrix_rank(x, np.full(x.shape[:-2], 1.5))
        np.linalg.cond(x)
        np.linalg.cond(x, -2)
        np.linalg.cond(x, 1)  # NumPy >= 2.4
        np.linalg.cond(x, "fro")  # NumPy >= 2.4
        np.linalg.cond(np.stack([x, x * 0]), np.inf)  # NumPy >= 2.4
        np.linalg.cond(x * 0)
        np.linalg.matrix_norm(x)
        np.linalg.matrix_norm(x, ord="nuc", keepdims=True)
        np.linalg.trace(x, offset=1, dtype=complex)
        np.linalg.diagonal(x, offset=-1)
        np.linalg.matrix_transpose(x)
        np.linalg.matmul(x, np.swapaxes(y, -1, -2))
        """,
        dtypes="dqfFD",
        shapes=MATRICES,
        tolerance=2000,
    ),
    *cases(
        """
        np.linalg.pinv(x)
        np.linalg.pinv(x, 0.4)
        np.linalg.pinv(x, rtol=None)
        np.linalg.pinv(x, rtol=np.full(x.shape[:-2], 0.4))
        np.linalg.pinv(x @ x.conj().mT, 0.1, hermitian=True)
        """,
        dtypes="dfD",
        shapes=MATRICES,
        tolerance=2000,
    ),
    *cases("np.linalg.pinv(x)", dtypes="q", shapes=((5, 3),), tolerance=2000),
    *cases(
        """
        np.linalg.lstsq(x, y)
        np.linalg.lstsq(x, y.sum(-1))
        np.linalg.lstsq(x, y[:, :0])
        np.linalg.lstsq(x, y, 0.5)
        np.linalg.lstsq(x, y[:, :1], rcond=-1)
        np.linalg.lstsq(np.concatenate([x, x], axis=1), y[:, :1])
        np.linalg.multi_dot([x, y.mT])
        np.linalg.multi_dot([x, y.mT, x, y.mT, y])
        np.linalg.multi_dot([x.sum(1), y, x.mT, y.sum(1)])
        np.linalg.multi_dot([x, y.mT, x], out=np.zeros(x.shape, x.dtype))
        """,
        dtypes="dqfFD",
        shapes=((9, 2), (4, 4), (3, 5), (3, 0), (0, 3), (2, 2, 2)),
        tolerance=2000,
    ),
    *cases(
        """
        np.linalg.tensorinv(x)
        np.linalg.tensorinv(np.moveaxis(x, -1, 0), ind=1)
        np.linalg.tensorsolve(x, y[..., 0])
        np.linalg.tensorsolve(np.moveaxis(x, -1, 0), y[..., 0], axes=(0,))
        """,
        dtypes="dqF",
        shapes=((2, 3, 6), (2, 2, 3)),
        tolerance=2000,
    ),
    *cases(
        """
        np.linalg.norm(x)
        np.linalg.norm(x, keepdims=True)
        np.linalg.norm(x, 1)  # NumPy >= 2.4
        np.linalg.norm(x, 2)  # NumPy >= 2.4
        np.linalg.norm(x, "fro")
        np.linalg.norm(x, -np.inf)
        np.linalg.norm(x, 3, axis=0)
        np.linalg.norm(x, 0, axis=-1, keepdims=True)
        np.linalg.norm(x, np.inf, axis=(-1, 0), keepdims=True)  # NumPy >= 2.4
        np.linalg.norm(x, "nuc", axis=(0, 1))
        np.linalg.norm(x, axis=(0, 1))
        np.linalg.vector_norm(x)
        np.linalg.vector_norm(x, axis=(0, -1), ord=1, keepdims=True)
        np.linalg.vecdot(x, y, axis=0)
        np.linalg.outer(x, y)
        np.linalg.tensordot(x, y, axes=([0], [0]))
        np.linalg.cross(x, y, axis=1)
        """,
        dtypes="dqfBD",
        shapes=ANY_SHAPE,
    ),
]
