from tests.numpy_functions.case import VECTORS, cases

CASES = [
    *cases(
        """
        np.sort(x), np.sort(x, 0, "mergesort")
        np.sort(x, axis=None, stable=True)
        np.argsort(x, kind="stable"), np.argsort(x, None, stable=True)
        np.sort_complex(x)
        np.lexsort((x, y))
        np.lexsort([x, m, y], axis=0)
        np.lexsort([x])
        np.lexsort(x)
        np.partition(x, 2)[..., 2], np.sort(np.partition(x, -2, axis=0)[:-2], axis=0)
        np.partition(x, [5, 0], axis=None)[[0, 5]]
        np.take_along_axis(x, np.argpartition(x, (1, 2)), -1)[..., 1:3]
        np.argpartition(x, 0, None).shape
        np.searchsorted(np.sort(x, None), y), np.searchsorted(np.sort(x, None), 1, "right")
        np.partition(x, 2, descending=True)[..., 2]  # NumPy >= 2.6
        np.searchsorted(x, [0, 2], sorter=np.argsort(x))
        """,
        values="ties",
    ),
    *cases(
        """
        np.lexsort((x, y)), np.lexsort((y, m))
        np.argsort(x, stable=True), np.partition(x, 5)[5]
        """,
        dtypes="fdF",
        shapes=VECTORS,
        values="special",
    ),
    *cases(
        """
        np.top_k(x, 2)[0], np.top_k(x, 3, axis=None, mode="smallest")[0]  # NumPy >= 2.6
        np.minmax(x), np.minmax(x, 0, keepdims=True, initial=(1, 2), where=m)  # NumPy >= 2.6
        """,
        dtypes="dqf?",
        shapes=[(7,), (4, 5), (2, 3, 4)],
        values="special",
    ),
    *cases("np.lexsort((x, y, m))", dtypes="qQib", values="wide"),
    *cases("np.lexsort(([3, 1, 2], [0.5, 0.5, 0])), np.sort([2, 1]), np.argsort(5)"),
]
