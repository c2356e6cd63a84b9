"""Cutting operands into blocks that fit the cache, and sharing those among threads."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal

from devarray._core.memory import layout
from devarray._core.memory.layout import Shape, Strides
from devarray._core.memory.view import Strided, View
from devarray._core.ops.expression import Operand
from devarray._core.quiet import quietly
from devarray._engines.host.temporaries import Temporaries
from devarray._engines.host.threads import run_parallel, thread_count

Window = tuple[slice, ...]
Source = tuple[Literal["view", "computed", "scalar"], Strides]  # what a plan knows of an operand

# Temporaries of this size stay in the cache, yet each NumPy call outlasts a handover of the GIL.
BLOCK_BYTES = 1 << 20
CHAIN_BLOCK_BYTES = 1 << 19  # where there are several at once
# A lone ufunc has no temporaries, so its blocks need only be numerous enough to share out.
DIRECT_BLOCK_BYTES = 4 << 20
THREADED_FROM_BYTES = 1 << 20
_MOST_TILINGS = 32


def sources(operands: Sequence[Operand]) -> tuple[Source, ...]:
    found: list[Source] = []
    for operand in operands:
        if isinstance(operand, Strided):
            found.append(("view" if isinstance(operand, View) else "computed", operand.strides))
        else:
            found.append(("scalar", ()))
    return tuple(found)


def collapse(
    whole: Shape, operands: Sequence[Source], *groups: Sequence[int]
) -> tuple[Shape, tuple[Source, ...]]:
    """Merge axes within each group, leaving at least one axis of each."""
    layouts = [own for kind, own in operands if kind != "scalar"]
    shape: Shape = ()
    strides: list[Strides] = [() for _ in layouts]
    for axes in groups:
        extents, merged = layout.collapse(whole, layouts, axes)
        shape += extents or (1,)
        strides = [old + (new or (0,)) for old, new in zip(strides, merged, strict=True)]
    steps = iter(strides)
    return shape, tuple([(kind, () if kind == "scalar" else next(steps)) for kind, _ in operands])


@lru_cache(maxsize=_MOST_TILINGS)
def windows(shape: Shape, block: Shape) -> list[Window]:
    return list(layout.blocks(shape, block))


def aligned(block: Shape, shape: Shape) -> Shape:
    """Lengthen a block by up to an eighth, so that the next one starts a line of the cache."""
    return tuple(
        [
            min(layout.round_up(n, min(1 << max(n.bit_length() - 4, 0), 64)), whole)
            for n, whole in zip(block, shape, strict=True)
        ]
    )


def cut(operand: Strided, window: Window) -> Any:
    """Return what NumPy should see of an operand in one block."""
    if isinstance(operand, View):
        return operand.numpy()[window]
    shift = sum(s.start * stride for s, stride in zip(window, operand.strides, strict=True))
    return operand.restride(window_shape(window), operand.strides, shift).numpy()


def window_shape(window: Window) -> Shape:
    return tuple([s.stop - s.start for s in window])


def for_each_block(
    function: Callable[[Window, Temporaries], None], tiling: list[Window], nbytes: int
) -> None:
    """Call `function` on every window, with the temporaries of the thread that takes it."""
    left = deque(tiling)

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

    if nbytes < THREADED_FROM_BYTES:
        quietly(run, 0)
    else:
        run_parallel(run, range(min(thread_count(), len(left))))
