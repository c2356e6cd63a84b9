from tests.numpy_functions.case import VECTORS, cases

CASES = [
    *cases(
        """
        np.dot(x, np.transpose(y))
        np.dot(x, y)
        np.dot(x, 2.5)
        np.inner(x, y)
        np.inner(2, x)
        np.vdot(x, y)
        np.vdot(x, np.transpose(y))
        np.outer(x, y)
        np.outer(x, [1, 2], out=np.zeros((x.size, 2), complex))
        np.tensordot(x, y, x.ndim)
        np.tensordot(x, y, 0)
        np.tensordot(x, y, (0, [0]))
        np.tensordot(x, y, ([1, 0], (1, 0)))
        np.kron(x, y)
        np.kron([[1, 2], [3, 0]], x)
        np.kron(x, 2)
        np.trace(x)
        np.trace(x, -1, -1, 0, complex)
        np.trace(x, 1, out=np.zeros(x.shape[2:], complex))
        """,
        shapes=((7,), (4, 4), (4, 5), (2, 3, 3), (), (0,), (3, 0)),
    ),
    *cases(
        """
        np.dot(x, y, out=x)
        np.dot(x, y[0], np.zeros(3, x.dtype))
        np.dot(x, y, out=np.zeros((3, 3), np.float64))
        """,
        shapes=((3, 3), (2, 2)),
    ),
    *cases(
        """
        np.cross(x, y)
        np.cross(x, [1, 2, 3])
        np.cross(x, y, axis=0)
        np.cross(x, np.transpose(y), axisb=0, axisc=0)
        np.cross(x[..., :2], y)  # NumPy < 2.5
        np.cross(x, y[..., 1:], axisc=0)  # NumPy < 2.5
        np.cross(x[..., :2], y[..., :2], axisc=7)  # NumPy < 2.5
        """,
        dtypes="dqBFh",
        shapes=((3,), (4, 3), (3, 3), (3, 2, 3), (0, 3), (4,)),
    ),
    *cases(
        """
        np.einsum("ij,kj", x, y)
        np.einsum("ij,ij->i", x, y)
        np.einsum("ij,ij", x, y)
        np.einsum("ij,ij->ji", x, y)
        np.einsum("ij,kl->lji", x, y)
        np.einsum("ij,j,->i", x, y[0], 2)
        np.einsum("ii", x)
        np.einsum("ii->i", x)[...] = 1; x
        np.einsum("...j,...j->...", x, y[:1])
        np.einsum(x, [0, 1], y, [2, 1], [2, 0])
        np.einsum("ij,kj,kl->il", x, y, x, optimize=True)
        np.einsum("ij,kj,kl,ml->im", x, y, x, y, optimize="optimal")
        np.einsum("ij,kj,kl", x, y, x, optimize=["einsum_path", (1, 2), (0, 1)])
        np.einsum("ij,kj", x, y, out=np.zeros((len(x), len(x)), complex))
        np.einsum("ij,jk", x, y, out=x)
        np.einsum("ij->j", abs(x), dtype=np.float32, casting="unsafe")
        np.isfortran(np.einsum("ij,kj", x, y, order="F"))
        np.einsum("i,i", [1, 2], [3.5, 4])
        np.einsum_path("ij,kj,kl->il", x, y, x)
        np.einsum_path(x, [0, 1], y, [2, 1], optimize="optimal")
        """,
        shapes=((4, 4), (4, 5), (3, 1), (3, 0)),
    ),
    *cases(
        """
        np.einsum("ij,kj", x, y, out=np.zeros((len(x), len(x)), np.int64))
        np.einsum("ij->j", x, dtype=np.float32)
        """,
        dtypes="hd?",
        shapes=((4, 5),),
    ),
    *cases(
        """
        np.convolve(x, y)
        np.convolve(x, [1, 2, 3, 4], "same")
        np.convolve(x[:2], y, "same")
        np.convolve(x, y[:3], "valid")
        np.convolve(2, x)
        np.correlate(x, y)
        np.correlate(x, y[:4], "same")
        np.correlate(x[:4], y, "same")
        np.correlate(x[:3], y, "same")
        np.correlate(x[:3], y, "full")
        np.correlate(x[:3], y, 0)
        """,
        shapes=(*VECTORS, (4,), (2, 2)),
    ),
    *cases(
        """
        np.convolve(x, y[:1])
        np.convolve(x, y[:2], "same")
        np.convolve(x, y[:3])
        np.convolve(x, y[:4])
        np.convolve(x, y[:9], "same")
        np.convolve(x, y[:10])
        np.convolve(x, y[:33], "valid")
        np.correlate(np.tile(x, 4)[::-2], y[:7], "same")
        np.correlate(x[:600], y, "same")
        np.convolve(x, y[:4000])
        """,
        dtypes="dq?F",
        shapes=((4200,),),
    ),
    *cases(
        """
        np.convolve(x[:3], y)
        np.correlate(np.arange(5000.0), x, "full")
        np.convolve(np.concatenate([np.ones(5000), x]), np.ones(10), "same")
        np.convolve(np.arange(5000.0), x[3:6])
        """,
        dtypes="d",
        shapes=((12,),),
        values="special",
    ),
]
