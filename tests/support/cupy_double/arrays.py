"""CuPy's arrays and libraries, simulated by NumPy, with the faults and limits of the real ones."""

import os
import threading
import weakref
from contextlib import contextmanager
from math import prod

import numpy as np

from tests.support.cupy_double import runtime

FFT_TYPES = {"C2C": 0x29, "R2C": 0x2A, "C2R": 0x2C, "Z2Z": 0x69, "D2Z": 0x6A, "Z2D": 0x6C}
FFT_FORWARD, FFT_INVERSE = -1, 1

_errors = threading.local()


def _allocate(nbytes):
    return runtime.current.allocators[-1](nbytes)


def _enqueue(work):
    def quietly():
        with np.errstate(all="ignore"):
            work()

    runtime.get_current_stream().enqueue(quietly)


class _Window:
    """Shows NumPy some memory. Like a GPU's queued work, it does not keep that memory alive."""

    def __init__(self, address, shape, dtype, strides=None):
        assert address % dtype.itemsize == 0, "misaligned"
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": tuple(shape),
            "typestr": dtype.str,
            "strides": strides,
        }


def _elements(address, shape, dtype, strides=None):
    elements = np.asarray(_Window(address, shape, dtype, strides))
    low, high = np.lib.array_utils.byte_bounds(elements)
    runtime.check_reachable(low, high - low)
    return elements


class ndarray:
    def __init__(self, shape, dtype=float, memptr=None, strides=None):
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.data = memptr or _allocate(prod(shape) * self.dtype.itemsize)
        self._strides = strides

    def _numpy(self):
        return _elements(self.data.ptr, self.shape, self.dtype, self._strides)


def copyto(dst, src):
    assert (dst.shape, dst.dtype) == (src.shape, src.dtype)
    target, source = dst._numpy(), src._numpy()
    _enqueue(lambda: np.copyto(target, source))


def matmul(x1, x2, /, out=None):
    a, b, result = x1._numpy(), x2._numpy(), out._numpy()
    assert a.dtype == b.dtype == result.dtype and result.flags.c_contiguous
    assert np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) == result.shape[:-2]
    if result.shape == (1, 1):  # not cuBLAS, but a kernel of CuPy's
        _enqueue(lambda: np.copyto(result, _flushed(_flushed(a) @ _flushed(b))))
    elif result.ndim == 2 and a.dtype.char in "fF" and int(os.environ.get("CUPY_TF32", "0")):
        _enqueue(lambda: np.matmul(_in_tf32(a), _in_tf32(b), out=result))
    else:
        _enqueue(lambda: np.matmul(a, b, out=result))


def _in_tf32(x):
    return (np.array(x, order="C").view("u4") >> 13 << 13).view(x.dtype)


def _flushed(x):
    """CuPy compiles its own kernels with `-ftz=true`, which touches single precision alone."""
    x = np.array(x, order="C")
    if x.dtype in ("f4", "c8"):
        parts = x.reshape(-1).view("f4")
        parts[abs(parts) < np.finfo("f4").smallest_normal] = 0
    return x


def sort(dtype, data_start, keys_start, shape):
    _radix_sort(_elements(data_start, shape, dtype), None)


def argsort(dtype, idx_start, data_start, keys_start, shape):
    _radix_sort(_elements(data_start, shape, dtype), _elements(idx_start, shape, np.dtype("i8")))


def _radix_sort(keys, order):
    assert keys.ndim == 1 and keys.dtype.kind in "iuf"
    try:
        spare = _allocate(keys.nbytes + (0 if order is None else order.nbytes))
    except MemoryError:
        raise MemoryError("std::bad_alloc") from None
    spare = _elements(spare.ptr, (spare.mem.size,), np.dtype("u1"))

    def run():
        spare[:] = 0xCD
        ranks = keys
        if keys.dtype.kind == "f":  # by bits, which puts negative NaNs first
            bits = keys.view(f"i{keys.itemsize}")
            ranks = np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)
        found = np.argsort(ranks, kind="stable")
        keys[:] = keys[found]
        if order is not None:
            order[:] = found

    _enqueue(run)


class Plan1d:
    def __init__(self, nx, fft_type, batch):
        self._length, self._batch = nx, batch
        self._type = next(name for name, code in FFT_TYPES.items() if code == fft_type)
        self.work_area = _allocate(nx * batch)

    def fft(self, a, out, direction):
        source, result, n = a._numpy(), out._numpy(), self._length
        complex_size = 8 if "C" in self._type else 16
        for letter, array, other in zip(
            self._type[::2], (source, result), self._type[::-2], strict=True
        ):
            assert array.dtype.char == {"C": "F", "R": "f", "Z": "D", "D": "d"}[letter]
            assert array.shape == (self._batch, n // 2 + 1 if other in "RD" else n)
            assert array.flags.c_contiguous and array.ctypes.data % complex_size == 0

        plan = weakref.ref(self)

        def run():
            assert plan() is not None, "the plan was destroyed while in use"
            if source.dtype.kind == "f":
                result[:] = np.fft.rfft(source)
            elif result.dtype.kind == "f":
                assert not source[:, [0] if n % 2 else [0, -1]].imag.any(), "not Hermitian"
                result[:] = np.fft.irfft(source, n, norm="forward")
                source[:] = np.nan
            elif direction == FFT_FORWARD:
                result[:] = np.fft.fft(source)
            else:
                result[:] = np.fft.ifft(source, norm="forward")

        _enqueue(run)


@contextmanager
def errstate(*, linalg=None):
    _errors.linalg = linalg
    try:
        yield
    finally:
        _errors.linalg = None


def _solver(name, *operands, **options):
    assert getattr(_errors, "linalg", None) == "raise", "a failure would pass in silence"
    runtime.get_current_stream().synchronize()
    as_computed = _flushed if name in ("det", "slogdet") else np.asarray
    with np.errstate(all="ignore"):
        found = getattr(np.linalg, name)(*(as_computed(a._numpy()) for a in operands), **options)
    results = []
    for factor in map(as_computed, found if isinstance(found, tuple) else [found]):
        dtype = np.result_type(factor, np.complex64) if name in ("eig", "eigvals") else factor.dtype
        results.append(ndarray(factor.shape, dtype))
        results[-1]._numpy()[...] = factor
    return tuple(results) if isinstance(found, tuple) else results[0]


def _of_one_matrix(name):
    return lambda a: _solver(name, a)


def solve(a, b):
    assert a.shape[:-1] == b.shape[:-1], "CuPy does not broadcast"
    return _solver("solve", a, b)


def qr(a, mode="reduced"):
    return _solver("qr", a, mode=mode)


def svd(a, full_matrices=True, compute_uv=True):
    return _solver("svd", a, full_matrices=full_matrices, compute_uv=compute_uv)


SOLVERS = {"solve": solve, "qr": qr, "svd": svd} | {
    name: _of_one_matrix(name)
    for name in ("cholesky", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "slogdet")
}
