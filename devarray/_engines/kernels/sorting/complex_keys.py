"""Sorting complex numbers with a sorter of real ones, one 64-bit word of their ranks at a time."""

from devarray._core.context import Context
from devarray._core.dtypes import DType, complex64, int64, uint8, uint64
from devarray._core.engine import UniqueParts, UniqueResult
from devarray._core.scratch import Scratch, scratch_bytes
from devarray._core.view import View
from devarray._engines.kernels.compiler import Compiler
from devarray._engines.kernels.sorting.elements import element_ordering, element_program
from devarray._engines.kernels.sorting.runs import RunFinder
from devarray._engines.kernels.sorting.sorter import Sorter
from devarray._engines.kernels.sorting.tiles import busy_groups, fit_tile, split_into_spans


class ComplexSorter:
    def __init__(self, context: Context, compiler: Compiler, real_sorter: Sorter) -> None:
        self._context = context
        self._compiler = compiler
        self._real_sorter = real_sorter
        self._runs = RunFinder(context, compiler)
        self._tile = fit_tile(compiler.limits)

    def sort(
        self,
        keys: View,
        values: View | None,
        order: View | None,
        descending: bool,
        scratch: Scratch,
    ) -> None:
        if order is None:
            order = scratch.empty(keys.shape, int64)
        staging = scratch.empty(keys.shape, keys.dtype)
        self._find_order(keys, order, descending, staging, scratch)
        if values is None:
            return
        if values.may_overlap(keys):
            self._launch("arrange", keys, staging, keys, None)
            keys = staging
        self._launch("arrange", keys, values, keys, order)

    def sort_scratch_bytes(
        self, shape: tuple[int, int], dtype: DType, values: bool, order: bool
    ) -> int:
        size = shape[0] * shape[1]
        own_order = 0 if order else scratch_bytes(size, int64)
        word_sort = scratch_bytes(self._word_sort_bytes(*shape), uint8)
        return own_order + scratch_bytes(size, dtype) + word_sort

    def unique(self, keys: View, parts: UniqueParts, scratch: Scratch) -> UniqueResult:
        row = keys.reshape((1, keys.size))
        order, ordered = scratch.empty(row.shape, int64), scratch.empty(row.shape, row.dtype)
        self._find_order(row, order, False, ordered, scratch)
        self._launch("arrange", row, ordered, row, order)
        return self._runs.unique(ordered, order, parts, scratch)

    def unique_scratch_bytes(self, size: int, dtype: DType, parts: UniqueParts) -> int:
        sorting = self.sort_scratch_bytes((1, size), dtype, values=True, order=False)
        return sorting + self._runs.scratch_bytes(size)

    def _find_order(
        self, keys: View, order: View, descending: bool, staging: View, scratch: Scratch
    ) -> None:
        """Write the order that sorts `keys`. `staging` has their size, and is overwritten."""
        planes = staging.reinterpret(uint64).reshape((keys.dtype.itemsize // 8, *keys.shape))
        words = planes.select(0, 0)
        ordering = element_ordering(keys.dtype, descending)
        workspace = scratch.empty((self._word_sort_bytes(*keys.shape),), uint8)

        def sort_by_word(word: int, earlier: View | None, result: View) -> None:
            self._launch("rank_words", keys, words, keys, earlier, word, ordering)
            self._real_sorter.sort(words, words, result, False, Scratch(self._context, workspace))

        if keys.dtype == complex64:
            sort_by_word(0, None, order)
            return
        by_minor_word = planes.select(0, 1).reinterpret(int64)
        sort_by_word(0, None, by_minor_word)
        sort_by_word(1, by_minor_word, order)
        self._launch("compose", keys, order, by_minor_word)

    def _word_sort_bytes(self, rows: int, length: int) -> int:
        return self._real_sorter.sort_scratch_bytes((rows, length), uint64, True, True)

    def _launch(self, kernel: str, keys: View, *arguments: View | int | None) -> None:
        """Run a kernel over every position of `keys`."""
        program = element_program(
            self._compiler, "sorting/complex_keys.c", keys.dtype, self._tile.group_size
        )
        spans = split_into_spans(keys.size, self._tile, busy_groups(self._compiler.limits))
        program.launch(kernel, spans.number, *arguments, keys.shape[1], keys.size, spans.length)
