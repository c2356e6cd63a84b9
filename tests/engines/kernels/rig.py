"""Driving the kernel engine directly, with a device's limits replaced, and checking its results."""

from functools import cache

import numpy as np

from devarray._backends import opencl
from devarray._core.memory.context import Context
from devarray._core.memory.scratch import Scratch
from devarray._core.sorting import UniqueParts
from devarray._engines.kernels.engine import KernelEngine
from devarray._runtime.device import why_absent
from tests.support.configurations import missing
from tests.support.ordering import (
    reference_order,
    reference_pairs,
    reference_split,
    reference_unique,
)

ALL_PARTS = UniqueParts(indices=True, inverse=True, counts=True)


@cache
def _driver_context():
    """Rigs share one, since for each PoCL reads its whole library of built-ins again."""
    return opencl.discover(opencl.Options())[0]()._context


class Rig:
    """An OpenCL device that claims the given `KernelLimits`, whatever its own are.

    Tests spend their time compiling, so kernels are optimised only on request.
    """

    def __init__(self, shape, optimize=False, float64=True, **limits):
        if reason := why_absent("opencl"):
            missing(reason)
        options = opencl.Options(kernels=shape, optimize=optimize, float64=float64)
        backend = opencl.discover(options)[0]()
        backend._context = _driver_context()
        backend.limits = backend.limits._replace(**limits)
        self.backend = backend
        self.context = Context("rig", backend)
        self.engine = KernelEngine(self.context, backend)
        self.compiler = self.engine._compiler
        self.built = {}  # the module of every program, by its text
        load = self.compiler._load
        self.compiler._load = lambda text, *rest: self.built.setdefault(text, load(text, *rest))

    def upload(self, array):
        view = self.context.empty(array.shape, array.dtype)
        self.context.write(view, np.ascontiguousarray(array))
        return view

    def junk(self, shape, dtype):
        """Return memory that cannot hold a right answer left by an earlier call."""
        dtype = np.dtype(dtype)
        junk = np.full(np.prod(shape) * dtype.itemsize, 0xA5, np.uint8)
        return self.upload(junk.view(dtype).reshape(shape))

    def scratch(self, nbytes):
        """Return a workspace of exactly the size promised, which raises if that is too small."""
        return Scratch(self.context, self.junk((max(nbytes, 1),), np.uint8))

    def expect(self, view, expected):
        actual = self.context.read(view)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        if actual.tobytes() != expected.tobytes():
            np.testing.assert_array_equal(actual, expected)
            raise AssertionError("equal values have different bits")

    def check_sort(self, keys, descending=False, values=True, order=True, in_place=False):
        keys = np.atleast_2d(keys)
        source = self.upload(keys)
        values_out = source if in_place else self.junk(keys.shape, keys.dtype) if values else None
        order_out = self.junk(keys.shape, np.int64) if order else None
        scratch = self.scratch(
            self.engine.sort_scratch_bytes(keys.shape, keys.dtype, values, order)
        )
        self.engine.sort(source, values_out, order_out, descending, scratch)

        expected = reference_order(keys, descending=descending)
        if order:
            self.expect(order_out, expected)
        if values:
            self.expect(values_out, np.take_along_axis(keys, expected, axis=1))
        if not in_place:
            self.expect(source, keys)

    def check_unique(self, keys, parts=ALL_PARTS):
        scratch = self.scratch(self.engine.unique_scratch_bytes(keys.size, keys.dtype, parts))
        result = self.engine.unique(self.upload(keys), parts, scratch)

        expected = reference_unique(keys)
        for wanted, view, array in zip((True, *parts), result, expected, strict=True):
            assert (view is not None) == wanted
            if wanted:
                self.expect(view, array)

    def check_searchsorted(self, haystack, needles):
        haystack = np.sort(haystack)
        for side in ("left", "right"):
            out = self.junk(needles.shape, np.int64)
            self.engine.searchsorted(
                out, self.upload(haystack), self.upload(needles), side == "right"
            )
            self.expect(out, np.searchsorted(haystack, needles, side))
        found = self.junk(needles.shape, bool)
        self.engine.contains(found, self.upload(haystack), self.upload(needles))
        self.expect(found, np.isin(needles, haystack))

    def check_select(self, keys, places):
        pairs, nans = self.junk((len(keys), 2), keys.dtype), self.junk((len(keys),), np.int64)
        self.engine.select(self.upload(keys), self.upload(np.array(places)), pairs, nans)
        np.testing.assert_array_equal(self.context.read(pairs), reference_pairs(keys, places))
        self.expect(nans, np.isnan(keys).sum(axis=1))

    def check_split(self, keys, pivots, kept=None, descending=False):
        order = reference_split(keys, pivots, descending)[:, :kept]
        for positions, expected in [(True, order), (False, np.take_along_axis(keys, order, 1))]:
            out = self.junk(expected.shape, expected.dtype)
            self.engine.split(self.upload(keys), self.upload(pivots), out, positions, descending)
            self.expect(out, expected)


@cache
def typical_gpu(optimize=False):
    """The least local memory that OpenCL promises, with groups large enough for 8-bit digits."""
    return Rig("gpu", optimize, compute_units=2, local_memory=32 << 10, max_group_size=256)


@cache
def tiny_gpu(optimize=False):
    """Tiles so small that a few thousand keys reach every branch, with 5-bit digits."""
    return Rig("gpu", optimize, compute_units=6, local_memory=3 << 10, max_group_size=48)


@cache
def cpu_shape():
    return Rig("cpu", optimize=True)


def random_keys(shape, dtype, distinct=None, nans=True, seed=0):
    """Return keys of any bits, with ties and awkward values, or drawn from `distinct` such."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if distinct is not None:
        return rng.choice(random_keys(distinct, dtype, nans=nans, seed=seed + 1), shape)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "c":
        part = np.finfo(dtype).dtype
        pairs = random_keys((np.prod(shape), 2), part, nans=nans, seed=seed)
        return pairs.view(dtype).reshape(shape)
    keys = rng.integers(0, 256, np.prod(shape) * dtype.itemsize, np.uint8).view(dtype)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        keys[np.isnan(keys)] = 1  # signalling ones would make the reference warn
        awkward = [0, info.smallest_subnormal, info.max, np.inf] + [np.nan] * nans
        awkward = np.array(awkward, dtype)
        awkward = np.append(awkward, -awkward)
    else:
        awkward = np.array([np.iinfo(dtype).min, 0, 1, np.iinfo(dtype).max], dtype)
    replaced = rng.random(keys.size) < 0.25
    keys[replaced] = rng.choice(awkward, replaced.sum())
    return keys.reshape(shape)
