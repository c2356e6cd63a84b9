"""The compute seam, bound to one device's compiler."""

from functools import lru_cache, partial

from devarray._core.backend import KernelBackend
from devarray._core.libraries import libraries_of
from devarray._core.memory.context import Context
from devarray._core.plans import (
    MOST_PLANS,
    concat_by_maps,
    general_reduce,
    reducing_halves,
)
from devarray._engines.kernels.compact import compact, plan_compact
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.concat import concat
from devarray._engines.kernels.decompose import decompose
from devarray._engines.kernels.fft import fft
from devarray._engines.kernels.gather import Indexer
from devarray._engines.kernels.grouping import KernelGrouping
from devarray._engines.kernels.map import map_expression
from devarray._engines.kernels.map.plans import plan_map
from devarray._engines.kernels.matmul import matmul
from devarray._engines.kernels.philox import random_bits
from devarray._engines.kernels.recurrence import recurs
from devarray._engines.kernels.reduce import reduce_expression
from devarray._engines.kernels.reduce.one_pass import one_pass_reduce
from devarray._engines.kernels.reduce.several import plan_several
from devarray._engines.kernels.reduce.unstored import plan_unstored
from devarray._engines.kernels.repeat import repeat_by_search, repeat_by_segments
from devarray._engines.kernels.scan import scan, scan_scratch_bytes
from devarray._engines.kernels.sorting.primitives import KernelSorting
from devarray._engines.kernels.vendor import VendorPrimitives


class KernelEngine(KernelSorting, KernelGrouping):
    def __init__(self, context: Context, backend: KernelBackend) -> None:
        compiler = Compiler(context, backend)
        super().__init__(context, compiler)
        self.map = partial(map_expression, compiler)
        self.plan_map = lru_cache(MOST_PLANS)(partial(plan_map, compiler))
        self.plan_reduce = lru_cache(MOST_PLANS)(
            reducing_halves(
                self,
                lambda how, terms: one_pass_reduce(
                    compiler, how, terms, general_reduce(context, self, how, terms)
                ),
            )
        )
        self.plan_unstored = partial(plan_unstored, compiler, self.plan_reduce)
        self.plan_several = partial(plan_several, compiler)
        self.recurs = partial(recurs, compiler)
        self.reduce = partial(reduce_expression, context, compiler)
        self.concat = partial(concat, compiler, partial(concat_by_maps, self))
        self.scan = partial(scan, compiler)
        self.scan_scratch_bytes = partial(scan_scratch_bytes, compiler.limits)
        indexer = Indexer(context, compiler)
        self.gather, self.scatter = indexer.gather, indexer.scatter
        self.plan_compact = partial(plan_compact, compiler)
        self.compact = partial(compact, compiler)
        self.repeat = partial(repeat_by_segments, compiler)
        if compiler.limits.shape == "gpu":
            self.repeat = partial(repeat_by_search, compiler, self.searchsorted, self.gather)
        self.random_bits = partial(random_bits, compiler)
        self.matmul = partial(matmul, context, compiler)
        self.fft = partial(fft, context, compiler)
        self.decompose = partial(decompose, context, compiler)
        if libraries := libraries_of(context):
            vendor = VendorPrimitives(context, compiler, libraries)
            self.matmul, self.fft = partial(vendor.matmul), partial(vendor.fft)
            self.decompose = partial(vendor.decompose)
