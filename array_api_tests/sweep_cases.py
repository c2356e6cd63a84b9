"""Calls of every standard function, written once for any namespace.

A case takes a namespace and `a`, which makes seeded arrays of the dtype under test, each in the
next of several layouts. It yields results. `a.large` is set for one dtype of each function, and
asks for sizes that reach the vectorised, threaded and multi-group paths.
"""

import operator
from itertools import product

CASES = {}

LARGE = (301, 1009)


def case(*names):
    def register(function):
        for name in names:
            assert name not in CASES
            CASES[name] = function
        return function

    return register


def shapes(a, *more):
    return [(), (0, 3), (37,), (5, 3, 4), *more, *([LARGE] if a.large else [])]


def shape_pairs(a):
    return [*((s, s) for s in shapes(a)), ((3, 1, 4), (5, 1)), ((0, 1), (3,)), ((), (300,))]


UNARY = """abs acos acosh asin asinh atan atanh bitwise_invert ceil conj cos cosh exp expm1 floor
    imag isfinite isinf isnan log log10 log1p log2 logical_not negative positive real reciprocal
    round sign signbit sin sinh sqrt square tan tanh trunc""".split()
BINARY = """add atan2 bitwise_and bitwise_or bitwise_xor copysign divide equal floor_divide greater
    greater_equal hypot less less_equal logaddexp logical_and logical_or logical_xor maximum minimum
    multiply nextafter not_equal remainder subtract""".split()
UNARY_OPERATORS = ["__abs__", "__invert__", "__neg__", "__pos__"]
COMPARISONS = ["__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"]
ARITHMETIC = """__add__ __sub__ __mul__ __truediv__ __floordiv__ __mod__ __and__ __or__ __xor__
    __pow__ __lshift__ __rshift__""".split()


@case(*UNARY, *UNARY_OPERATORS)
def unary(f, xp, a):
    for shape in shapes(a, (37,), (37,), (6, 50)):
        yield f(a(shape))


@case(*BINARY, *COMPARISONS)
def binary(f, xp, a):
    for left, right in shape_pairs(a):
        yield f(a(left), a(right))
    yield f(a((40,), low=0, high=3), a((40,), low=0, high=3))
    yield f(a((9,)), a.scalar)
    yield f(a.scalar, a((9,)))


@case("pow", "bitwise_left_shift", "bitwise_right_shift")
def with_small_right_operand(f, xp, a):
    for left, right in shape_pairs(a):
        yield f(a(left), a(right, low=0, high=7))
    yield f(a((9,)), a.scalar)


@case(*ARITHMETIC)
def arithmetic_operator(f, xp, a):
    in_place = getattr(operator, f.__name__.strip("_").join(("__i", "__")))
    x, y = a((6, 5)), a((5,), low=1, high=7)
    yield f(x, y)
    yield f(a.scalar, y)
    target = xp.asarray(x, copy=True)
    assert in_place(target, y) is target
    yield target


@case("clip")
def clip(f, xp, a):
    for shape in shapes(a):
        yield f(a(shape), a(shape[-1:], low=0, high=1), a(shape, low=1, high=9))
    yield f(a((9,)), max=a.scalar)
    yield f(a((9,)))


@case("where")
def where(f, xp, a):
    for left, right in shape_pairs(a):
        yield f(a(right, dtype="bool"), a(left), a(right))
    yield f(a((9,), dtype="bool"), a((9,)), a.scalar)


def reduction_shapes(a):
    return [(1,), (37,), (5, 3, 4), (2, 300), (300, 2), *([LARGE, (70001, 3)] if a.large else [])]


@case("sum", "prod", "min", "max", "mean", "var", "std", "all", "any", "count_nonzero")
def reduction(f, xp, a):
    make = {"prod": a.near_one, "var": a.varied, "std": a.varied}.get(f.__name__, a)
    for shape in reduction_shapes(a):
        for axis in (None, 0, -1, *([(0, 2), (2, 1), ()] if len(shape) == 3 else [])):
            yield f(make(shape), axis=axis, keepdims=axis == 0)
    yield f(a(()))
    yield f(a((0, 3)), axis=1)
    if f.__name__ in ("sum", "prod", "all", "any", "count_nonzero"):
        yield f(a((0, 3)), axis=0)
    if f.__name__ in ("var", "std"):
        yield f(xp.broadcast_to(a((30,)), (5, 30)), axis=1, correction=1.5)


@case("argmin", "argmax")
def arg_reduction(f, xp, a):
    for shape, axis in product(reduction_shapes(a), (None, 0, -1)):
        yield f(a(shape), axis=axis, keepdims=axis != -1)
        yield f(a(shape, low=0, high=3, whole=True), axis=axis)


@case("cumulative_sum", "cumulative_prod")
def cumulative(f, xp, a):
    make = a.near_one if f.__name__ == "cumulative_prod" else a
    for shape, axis in product([(0, 3), *reduction_shapes(a)], (0, -1)):
        yield f(make(shape), axis=axis, include_initial=axis == 0)
    yield f(make((5, 3, 4)), axis=1)


@case("diff")
def diff(f, xp, a):
    for shape in shapes(a)[1:]:
        yield f(a(shape), n=2)
    yield f(a((4, 5)), axis=0, prepend=a((1, 5)), append=a((2, 5)))


@case("nonzero")
def nonzero(f, xp, a):
    for shape in shapes(a)[1:]:
        yield f(a(shape, low=0, high=2, whole=True))


@case("sort", "argsort")
def ordering(f, xp, a):
    for shape, axis in product(shapes(a)[1:], (0, -1)):
        yield f(a(shape, low=0, high=50, whole=True), axis=axis, descending=axis == 0)


@case("unique_all", "unique_counts", "unique_inverse")
def unique(f, xp, a):
    for shape in shapes(a):
        yield f(a(shape, low=0, high=9, whole=True))


@case("unique_values")
def unique_values(f, xp, a):
    for shape in shapes(a):
        x = a(shape, low=0, high=9, whole=True)
        # The standard leaves the order open, and NumPy's is that of a hash table.
        yield f(x) if xp.__name__ == "devarray" else xp.unique_counts(x).values


@case("searchsorted")
def searchsorted(f, xp, a):
    for shape in shapes(a):
        x = a((50,), low=0, high=20, whole=True)
        yield f(xp.sort(x), a(shape, low=0, high=20, whole=True), side="right")
        yield f(x, a(shape, low=0, high=20, whole=True), sorter=xp.argsort(x))


@case("isin")
def isin(f, xp, a):
    for shape in shapes(a):
        x, pool = a(shape, low=0, high=20, whole=True), a((3, 2), low=0, high=20, whole=True)
        yield f(x, pool)
        # array-api-strict 2.6.1 ignores `invert`.
        yield f(x, pool, invert=True) if xp.__name__ == "devarray" else ~f(x, pool)


@case("take")
def take(f, xp, a):
    for shape, axis in product(shapes(a)[2:], (0, -1)):
        for count in (0, 7, shape[axis]):
            yield f(a(shape), a.indices((count,), shape[axis]), axis=axis)


@case("take_along_axis")
def take_along_axis(f, xp, a):
    for shape, axis in product(shapes(a)[2:], (0, -1)):
        yield f(a(shape), a.indices(shape, shape[axis]), axis=axis)
    yield f(a((1, 6)), a.indices((4, 2), 6))


@case("__getitem__")
def get_item(f, xp, a):
    x = a((5, 3, 4))
    yield from (x[1, ...], x[..., None, ::-2], x[4:0:-3, 1, :], x[-1, 2, 3], x[2:2, ...])
    yield x[a.indices((2, 1), 5), a.indices((6,), 3), 1]
    for shape in shapes(a):
        yield a(shape)[a(shape, dtype="bool")]
        yield a(shape)[a(shape[:1], dtype="bool")]


@case("__setitem__")
def set_item(f, xp, a):
    for shape in shapes(a)[2:]:
        x = xp.asarray(a(shape), copy=True)
        x[1::2, ...] = a(shape[1:])
        x[a(shape, dtype="bool")] = a.scalar
        mask = a(shape, dtype="bool")
        x[mask] = a(shape)[mask]
        yield x


def simple(name, *calls):
    """Register a function whose cases are each one expression."""

    @case(name)
    def run(f, xp, a):
        for call in calls:
            yield call(f, a)


def on_each_shape(name, call, first=0):
    @case(name)
    def run(f, xp, a):
        for shape in shapes(a)[first:]:
            yield call(f, a, shape)


for name in ("zeros", "ones"):
    on_each_shape(name, lambda f, a, s: f(s, **a.target))
for name in ("zeros_like", "ones_like"):
    on_each_shape(name, lambda f, a, s: f(a(s)))
on_each_shape("empty", lambda f, a, s: a.described(f(s, **a.target)))
on_each_shape("empty_like", lambda f, a, s: a.described(f(a(s))))
on_each_shape("full", lambda f, a, s: f(s, a.scalar, **a.target))
on_each_shape("full_like", lambda f, a, s: f(a(s), a.scalar))
on_each_shape("asarray", lambda f, a, s: (f(a(s), copy=True), f([[a.scalar]] * 2, **a.target)))
on_each_shape("from_dlpack", lambda f, a, s: f(a(s), copy=True))
on_each_shape("flip", lambda f, a, s: f(a(s)))
on_each_shape("reshape", lambda f, a, s: f(a(s), (1, -1) if all(s) else (3, 0)))
on_each_shape("expand_dims", lambda f, a, s: f(a(s), axis=(0, -1)))
on_each_shape("squeeze", lambda f, a, s: f(a((1, *s, 1)), axis=(0, -1)))
on_each_shape("broadcast_to", lambda f, a, s: f(a(s), (2, *s)))
on_each_shape("broadcast_arrays", lambda f, a, s: f(a(s), a((2, *(1 for _ in s)))))
on_each_shape("permute_dims", lambda f, a, s: f(a(s), tuple(range(len(s)))[::-1]))
on_each_shape("moveaxis", lambda f, a, s: f(a(s), 0, -1), first=1)
on_each_shape("unstack", lambda f, a, s: f(a(s), axis=0)[:4], first=1)
on_each_shape("stack", lambda f, a, s: f([a(s), a(s), a(s)], axis=-1))
on_each_shape("tile", lambda f, a, s: f(a(s), (2, 3)))
on_each_shape("concat", lambda f, a, s: (f([a(s), a(s)], axis=-1), f([a(s), a(())], axis=None)), 1)
on_each_shape("roll", lambda f, a, s: (f(a(s), 7), f(a(s), (2, -5), axis=(0, -1))), first=1)
on_each_shape(
    "repeat",
    lambda f, a, s: (f(a(s), 2), f(a(s), a(s[:1], dtype="int64", low=0, high=3), axis=0)),
    first=1,
)
for name in ("tril", "triu"):
    on_each_shape(name, lambda f, a, s: (f(a((2, *s)), k=1), f(a((3, *s)), k=-1)), first=1)
simple(
    "arange",
    lambda f, a: f(3, 100, 7, **a.target),
    lambda f, a: f(9, 1, -2, **a.target),
    lambda f, a: f(0, **a.target),
    lambda f, a: f(0.5, 300_000 if a.large else 9, 1.25, device=a.device),
)
simple(
    "linspace",
    lambda f, a: f(2, 99, 300_001 if a.large else 9, **a.floating_target),
    lambda f, a: f(-1, 1, 6, endpoint=False, **a.floating_target),
    lambda f, a: (f(0, 1, 0, **a.floating_target), f(3, 1, 1, **a.floating_target)),
)
simple("eye", lambda f, a: [f(4, 6, k=k, **a.target) for k in (-9, -1, 0, 2, 6)])
simple("meshgrid", lambda f, a: [f(a((2,)), a((3,)), a((4,)), indexing=i) for i in ("xy", "ij")])
simple("broadcast_shapes", lambda f, a: (f((3, 1), (4,), ()), f(), f((0,), (1,))))
simple("T", lambda f, a: a((3, 4)).T)
simple("mT", lambda f, a: a((2, 3, 4)).mT)
for name in ("ndim", "shape", "size"):
    simple(name, lambda f, a, name=name: [getattr(a(s), name) for s in shapes(a)])
simple("dtype", lambda f, a: a(()).dtype == a.dtype)
simple("device", lambda f, a: a(()).device == a.device)
simple("to_device", lambda f, a: a((3, 4)).to_device(a.device))
simple("__array_namespace__", lambda f, a: a(()).__array_namespace__() is a.xp)
simple("__dlpack__", lambda f, a: type(a((3,)).__dlpack__(copy=True, dl_device=(1, 0))).__name__)
simple("__dlpack_device__", lambda f, a: len(a(()).__dlpack_device__()))
for name, convert in ((kind.__name__, kind) for kind in (bool, int, float, complex)):
    simple(f"__{name}__", lambda f, a, convert=convert: convert(a(())))
simple("__index__", lambda f, a: operator.index(a(())))


@case("astype")
def astype(f, xp, a):
    for name, dtype in a.dtypes.items():
        if "complex" in name or not xp.isdtype(a.dtype, "complex floating"):
            yield f(a(LARGE if a.large and name == "float32" else (40,), low=0, high=100), dtype)


@case("result_type", "can_cast")
def promotion(f, xp, a):
    family = next(
        kinds
        for kinds in (
            "bool",
            "signed integer",
            "unsigned integer",
            ("real floating", "complex floating"),
        )
        if xp.isdtype(a.dtype, kinds)
    )
    for dtype in a.dtypes.values():
        if xp.isdtype(dtype, family):
            yield f(a.dtype, dtype)


@case("isdtype")
def isdtype(f, xp, a):
    kinds = ("bool", "signed integer", "unsigned integer", "integral", "real floating", "numeric")
    yield [f(a.dtype, kind) for kind in (*kinds, "complex floating", xp.int8, ("bool", xp.float32))]


@case("finfo", "iinfo")
def limits(f, xp, a):
    if not xp.isdtype(
        a.dtype, "integral" if f.__name__ == "iinfo" else ("real floating", "complex floating")
    ):
        raise TypeError("not this kind")
    info = f(a.dtype)
    yield [
        getattr(info, n, None) for n in ("bits", "min", "max", "eps", "smallest_normal", "dtype")
    ]


@case("__array_namespace_info__")
def inspection(f, xp, a):
    yield f().capabilities()["boolean indexing"], f().capabilities()["data-dependent shapes"]
    yield sorted(f().dtypes(kind="integral")), f().default_dtypes()["indexing"]
    yield f().default_device() in f().devices()


@case("matmul", "linalg.matmul", "__matmul__")
def matmul(f, xp, a):
    pairs = [((3, 4), (4, 5)), ((4,), (2, 4, 5)), ((2, 1, 3, 4), (5, 4, 2)), ((3, 0), (0, 2))]
    for left, right in [*pairs, ((4,), (4,)), *([((130, 257), (257, 67))] if a.large else [])]:
        yield f(a(left), a(right))


for prefix in ("", "linalg."):
    simple(f"{prefix}matrix_transpose", lambda f, a: f(a((2, 3, 4))))
    simple(
        f"{prefix}tensordot",
        lambda f, a: f(a((2, 3, 4)), a((3, 4, 5))),
        lambda f, a: f(a((2, 3, 4)), a((4, 2)), axes=((2, 0), (0, 1))),
        lambda f, a: f(a((2,)), a((3,)), axes=0),
    )
    on_each_shape(f"{prefix}vecdot", lambda f, a, s: f(a(s), a(s[-1:])), first=1)
simple(
    "linalg.cross",
    lambda f, a: f(a((5, 3)), a((3,))),
    lambda f, a: f(a((3, 2)), a((3, 2)), axis=-2),
)
simple("linalg.outer", lambda f, a: f(a((5,)), a((3,))))
simple("linalg.diagonal", lambda f, a: [f(a((2, 4, 5)), offset=k) for k in (-9, -1, 0, 2)])
simple("linalg.trace", lambda f, a: [f(a((2, 4, 5)), offset=k) for k in (-9, -1, 0, 2)])
simple("linalg.matrix_power", lambda f, a: [f(a.definite(4), n) for n in (-2, 0, 1, 5)])
simple("linalg.solve", lambda f, a: (f(a.definite(4), a((4,))), f(a.definite(4), a((3, 1, 4, 2)))))
simple("linalg.cholesky", lambda f, a: [f(a.definite(4), upper=upper) for upper in (False, True)])
for name in ("det", "slogdet", "inv", "eigvalsh"):
    simple(f"linalg.{name}", lambda f, a: f(a.definite(4)), lambda f, a: f(a.definite(0)))
for name in ("svdvals", "pinv", "matrix_rank"):
    simple(f"linalg.{name}", lambda f, a: f(a.definite(4)[:, :3, :]))
simple("linalg.eigvals", lambda f, a: a.xp.sort(a.xp.real(f(a.definite(4)))))


@case("linalg.eig", "linalg.eigh", "linalg.qr", "linalg.svd")
def factorization(f, xp, a):
    # Factors are unique only up to signs, and eigenvalues come in no particular order.
    factors = f(a.definite(4))
    yield factors._fields, [a.described(factor) for factor in factors]
    yield [xp.sort(xp.abs(factor)) for factor in factors]


@case("linalg.vector_norm")
def vector_norm(f, xp, a):
    for shape, order in product(shapes(a)[2:], (2, 1, 0, 3, -1, xp.inf, -xp.inf)):
        yield f(a(shape), axis=-1, ord=order)
    yield f(a((5, 3, 4)), axis=(0, 2), keepdims=True)


@case("linalg.matrix_norm")
def matrix_norm(f, xp, a):
    for order in ("fro", "nuc", 1, 2, -1, xp.inf, -xp.inf):
        yield f(a((2, 3, 4)), ord=order, keepdims=order == 1)


@case(*(f"fft.{name}" for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")))
def transform(f, xp, a):
    for shape in shapes(a)[2:]:
        yield f(a(shape))
    yield f(a((5, 12)), n=8, axis=0, norm="ortho")
    yield f(a((5, 12)), n=7, norm="forward")


@case(*(f"fft.{name}" for name in ("fftn", "ifftn", "rfftn", "irfftn")))
def transform_of_several_axes(f, xp, a):
    yield f(a((5, 3, 4)))
    yield f(a((5, 3, 4)), s=(6, 3), axes=(2, 0), norm="ortho")


for name in ("fftshift", "ifftshift"):
    simple(f"fft.{name}", lambda f, a: (f(a((5, 4))), f(a((5, 3, 4)), axes=(0, 1))))
for name in ("fftfreq", "rfftfreq"):
    simple(f"fft.{name}", lambda f, a: [f(n, d=0.3, device=a.device) for n in (1, 6, 7)])
