from tests.numpy_functions.case import cases

CASES = [
    *cases(
        """
        np.result_type(x, 1), np.result_type(x, np.int8, 1.0), np.promote_types(x.dtype, np.uint8)
        np.can_cast(x, np.float32), np.can_cast(x.dtype, int, "same_kind")
        [np.issubdtype(x.dtype, t) for t in (np.integer, np.floating, np.number, np.float32, float)]
        np.isdtype(x.dtype, "real floating"), np.isdtype(x.dtype, (np.int64, "bool"))
        np.common_type(x), np.mintypecode([x, "f"])
        np.typename(x.dtype.char)  # NumPy < 2.5
        np.min_scalar_type(x)
        np.shape(x), np.shape([x, y]), np.ndim(x), np.size(x), np.iterable(x)
        np.size(x, -1)
        np.iscomplexobj(x), np.isrealobj([x, y]), np.isscalar(x), np.isscalar(x[()])
        x.dtype == np.float32, x.dtype.type == np.int64, x.dtype in (np.bool_, np.uint8)
        np.complex128(x), np.bool_(x)
        [isinstance(x[()], t) for t in (np.generic, np.integer, np.floating, np.float64)]
        np.finfo(x.dtype).eps
        np.iinfo(np.int8 if x.dtype == float else x.dtype).max
        """
    ),
    *cases(
        """
        np.float32(1), np.int8([1, 2]), np.float64("1.5"), np.uint8(), np.float32(np.arange(2))
        np.pi, np.e, np.euler_gamma, np.inf, np.nan, np.newaxis, np.True_
        np.finfo(np.float32).max, np.iinfo(np.int16).min, np.dtype(np.intp)
        issubclass(np.float32, np.floating), issubclass(np.int8, np.inexact)
        np.arange(3, dtype=np.float32) * np.float64(2), np.arange(3, dtype=np.int8) + np.int16(1)
        """
    ),
]
