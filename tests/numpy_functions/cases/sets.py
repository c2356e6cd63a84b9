from tests.numpy_functions.case import cases

CASES = [
    *cases('np.isin(x, y, kind="table")', dtypes="qd?B", values="ties"),
    *cases(
        """
        np.unique(x), np.unique(x, return_counts=True)
        np.unique(x, True), np.unique(x, return_inverse=True)
        np.unique(x, True, True, True)
        np.sort(np.unique_values(x)), np.unique_counts(x)
        np.unique_inverse(x), np.unique_all(x)
        np.isin(x, y), np.isin(x, [1, 2], invert=True), np.isin(1, y)
        np.intersect1d(x, y)
        np.intersect1d(x, y, return_indices=True)
        np.intersect1d(np.unique(x)[::-1], [2, 0, 1], True, True)
        np.union1d(x, y), np.union1d(x, [0.5])
        np.setdiff1d(x, y), np.setdiff1d(x, [1], assume_unique=True)
        np.setxor1d(x, y)
        np.setxor1d(np.unique(x), [[1, 7]], assume_unique=True)
        """,
        values="ties",
    ),
    *cases(
        """
        np.unique(x, axis=0)
        np.unique(x, True, True, True, axis=-1)
        np.unique(x, return_counts=True, axis=1)
        """,
        dtypes="qdf?BhF",
        shapes=((40, 2), (2, 30), (9, 2, 1), (7,), (), (0, 2), (3, 0)),
        values="ties",
    ),
    *cases(
        """
        np.unique(x, True, True, True)
        np.unique(x, return_counts=True, equal_nan=False)
        np.unique(x, True, True, True, axis=0)  # NumPy >= 2.4
        np.intersect1d(x, y), np.union1d(x, y)
        np.setdiff1d(x, y), np.isin(x, y)
        np.setxor1d(x, y)
        """,
        dtypes="fd",
        shapes=((15, 1), (15,)),
        values="special",
    ),
]
