"""Cutting operands into blocks that fit the cache, and sharing those among threads."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from devarray._core.memory import layout
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.view import Strided, View
from devarray._core.ops.expression import Operand
from devarray._core.plans import MOST_PLANS
from devarray._engines.host.temporaries import Temporaries
from devarray._engines.host.threads import run_parallel, thread_count

Window = tuple[slice, ...]

# Temporaries of this size stay in the cache, yet each NumPy call outlasts a handover of the GIL.
BLOCK_BYTES = 1 << 20
CHAIN_BLOCK_BYTES = 1 << 19  # where there are several at once
# A lone ufunc has no temporaries, so its blocks need only be numerous enough to share out.
DIRECT_BLOCK_BYTES = 4 << 20
THREADED_FROM_BYTES = 1 << 20


def collapse(operands: Sequence[Operand], *groups: Sequence[int]) -> tuple[Shape, list[Operand]]:
    """Merge axes within each group, leaving at least one axis of each."""
    strided = [o for o in operands if isinstance(o, Strided)]
    given = strided[0].shape, tuple([o.strides for o in strided])
    shape, strides = collapsed(*given, *map(tuple, groups))
    if (shape, strides) == given:
        return shape, list(operands)
    steps = iter(strides)
    return shape, [
        o.restride(shape, next(steps)) if isinstance(o, Strided) else o for o in operands
    ]


@lru_cache(maxsize=MOST_PLANS)
def collapsed(
    whole: Shape, layouts: tuple[Strides, ...], *groups: tuple[int, ...]
) -> tuple[Shape, tuple[Strides, ...]]:
    """Do as `collapse`, for the operands' strides."""
    shape: Shape = ()
    strides: list[Strides] = [() for _ in layouts]
    for axes in groups:
        extents, merged = layout.collapse(whole, layouts, axes)
        shape += extents or (1,)
        strides = [old + (new or (0,)) for old, new in zip(strides, merged, strict=True)]
    return shape, tuple(strides)


def aligned(block: Shape, shape: Shape) -> Shape:
    """Lengthen a block by up to an eighth, so that the next one starts a line of the cache."""
    return tuple(
        [
            min(layout.round_up(n, min(1 << max(n.bit_length() - 4, 0), 64)), whole)
            for n, whole in zip(block, shape, strict=True)
        ]
    )


def cut(operand: Operand, window: Window) -> Any:
    """Return what NumPy should see of an operand in one block."""
    if isinstance(operand, View):
        return operand.numpy()[window]
    if isinstance(operand, Strided):
        shift = sum(s.start * stride for s, stride in zip(window, operand.strides, strict=True))
        return operand.restride(window_shape(window), operand.strides, shift).numpy()
    return operand


def window_shape(window: Window) -> Shape:
    return tuple([s.stop - s.start for s in window])


def for_each_block(
    function: Callable[[Window, Temporaries], None], windows: list[Window], nbytes: int
) -> None:
    """Call `function` on every window, with the temporaries of the thread that takes it."""
    left = deque(windows)

    def run(number: int) -> None:
        # From both ends, so that in a loop of calls two threads each find their half in the cache.
        take, temporaries = left.pop if number % 2 else left.popleft, Temporaries()
        try:
            while True:
                try:
                    window = take()
                except IndexError:
                    break
                function(window, temporaries)
        finally:
            left.clear()
        temporaries.release()

    threads = min(thread_count(), len(windows)) if nbytes >= THREADED_FROM_BYTES else 1
    run_parallel(run, range(threads))
