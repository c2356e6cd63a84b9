from tests.numpy_functions.case import VECTORS, cases

CASES = [
    *cases(
        """
        np.array(x), np.array([x, y]), np.array(x, ndmin=4), np.array(x, complex, order="F")
        a = np.array(x); a[...] = y; a
        a = np.asarray(x); a[...] = y; a is x, np.asanyarray(x) is x, np.array(x, copy=None) is x
        np.asarray(x, np.promote_types(x.dtype, float), copy=False)
        np.asarray(x, order="Z") if x.size == 7 else np.asarray(x, order="c")
        np.ascontiguousarray(x), np.asfortranarray(x), np.asarray_chkfinite(x)
        np.isfortran(np.asfortranarray(x)), np.isfortran(np.copy(np.asfortranarray(x)))
        np.require(x, complex, ["F", "W"]), np.require(x, requirements="AW") is x
        a = np.copy(x); a[...] = y; a
        np.astype(x, np.complex64), np.astype(x, x.dtype, copy=False) is x
        np.zeros_like(x), np.ones_like(x, np.int8), np.ones_like(x, shape=(2, 3))
        np.full_like(x, 2.7), np.full_like(x, y), np.full(x.shape, x), np.full((2, *x.shape), y)
        a = np.empty_like(x, order="F"); a.shape, a.dtype, np.isfortran(a)
        np.tril(x), np.triu(x), np.tril(x, -2), np.triu(x, 1)
        np.diag(x), np.diag(x, 2), np.diag(x, -1)
        np.diagflat(x), np.diagflat(x, -1)
        np.diagonal(x), np.diagonal(x, 1, -1, 0)
        np.meshgrid(x, y), np.meshgrid(x, y, [1, 2], indexing="ij", sparse=True)
        tuple(np.meshgrid(x, y, copy=False))
        np.r_[x, 1, y], np.r_["0,3", x, y], np.r_["-1,3,0", x, y]
        np.c_[x, y]
        """
    ),
    *cases("np.asarray_chkfinite(x)", "d", values="special"),
    *cases("np.vander(x), np.vander(x, 3, increasing=True), np.vander(x, 0)", shapes=VECTORS),
    *cases(
        """
        np.linspace(x, y, 5), np.linspace(x, 3, 4, endpoint=False, axis=-1)
        np.linspace(x, y, 3, retstep=True), np.linspace(x, y, 1), np.linspace(x, y, 0)
        np.logspace(x, y, 4), np.logspace(0, 2, 3, base=x * x + 1, axis=-1)
        np.geomspace(x * x + 1, 1000, 4), np.geomspace(-1, -1 - y * y, 3, endpoint=False)
        """,
        "dqfD",
    ),
    *cases(
        """
        np.array(3), np.array([[1, 2.5]]), np.array([]), np.array([True]), np.array(range(3))
        np.array([1.9, -2.9], int), np.array([1, 2], "f4"), np.array(["1.5", "2"], float)
        np.zeros(3), np.zeros((2, 0), int), np.ones((), bool), np.ones([2, 3], np.uint8, "F")
        np.empty((2, 3)).shape, np.empty(0, np.complex64)
        np.full(3, 7), np.full((2, 2), 0.5), np.full(2, True), np.full((2, 2), [1, 2], float)
        np.full(2, np.float32(1)), np.full((), 1j), np.full(2, 2**63)
        np.zeros_like([1, 2]), np.ones_like(1.5), np.full_like([[1], [2]], 0.9)
        np.fromiter((n * n for n in range(5)), float), np.fromiter(range(9), int, 3)
        np.fromiter(((n, 1) for n in range(3)), np.dtype((int, 2)))
        np.frombuffer(bytes(range(16)), np.uint16, 3, 2), np.fromstring("1, 2", int, sep=",")
        np.from_dlpack(np.arange(3))
        np.arange(5), np.arange(2, 9, 3), np.arange(5, 0, -2), np.arange(3, 3), np.arange(stop=3)
        np.arange(3.0), np.arange(0, 1, 0.1), np.arange(1, 0, -0.3, np.float32)
        np.arange(-3, 3, 0.5, dtype=int), np.arange(4, dtype=complex), np.arange(2, dtype=bool)
        np.arange(np.int32(4)), np.arange(np.float32(2)), np.arange(np.arange(4)[3])
        np.arange(*np.ones(3, np.float32) * [0, 2, 0.5]), np.arange(start=1, stop=3)
        np.linspace(0, 1), np.linspace(2, 3, 5, False), np.linspace(0, 10, 4, dtype=int)
        np.linspace(2, 3, 5, retstep=True), np.linspace(0, 1j, 3), np.linspace([0, 1], 2, 3)
        np.linspace([0, 1], -5, 4, dtype=int), np.linspace(-1, 1, 4, retstep=True, dtype=int)
        np.linspace(np.float32(0), np.float32(1), 4), np.linspace(0, 1, 1, retstep=True)
        np.logspace(2, 3, 4), np.logspace(0, 3, 4, base=2, dtype=np.float32)
        np.geomspace(1, 256, 9), np.geomspace(-1000, -1, 4), np.geomspace(1j, 1000j, 4)
        np.eye(3), np.eye(2, 4, 1, int), np.eye(3, k=-5, order="F"), np.identity(2, bool)
        np.tri(3), np.tri(3, 5, 1, int), np.tri(2, k=-1, dtype=bool), np.tri(0)
        np.indices((2, 3)), np.indices((2, 0), float), np.indices((2, 3), sparse=True)
        np.fromfunction(lambda i, j, k: i + k * j, (2, 3), dtype=int, k=10)
        np.ix_([0, 1], [True, False, True]), np.ix_([], range(2))
        np.mgrid[0:3, 1:7:2], np.mgrid[-1:1:5j], np.mgrid[:4], np.mgrid[0:1:3j, 0:1:0.25]
        np.ogrid[0:3, 1:7:2], np.ogrid[-1:1:5j], np.ogrid[:2, 0:1:1j], np.mgrid[: np.float32(2)]
        np.r_[1:4, 0, 4], np.r_[-1:1:6j, [0] * 3, 5], np.r_[1.5], np.c_[[1, 2], 3:5]
        np.s_[1:, ::2], np.index_exp[2]
        """
    ),
]
