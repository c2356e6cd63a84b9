"""Writing to an array in the pass that computes pending operands."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from devarray._array import DeviceArray
from devarray._core.interrupts import Lock
from devarray._core.memory.backlog import WRITE, Holder, Work
from devarray._core.memory.layout import Shape, may_overlap_itself
from devarray._core.memory.results import result_in_order
from devarray._core.memory.storage import Storage
from devarray._core.memory.timeline import Timeline
from devarray._core.memory.view import View
from devarray._core.ops.expression import Expression, conversion
from devarray._dispatch.compute import assign, overwrite
from devarray._dispatch.deferral.calls import (
    JOINABLE,
    cast_to,
    depends_on_layout,
    has_pending,
    holder_of,
    is_joinable,
    listed,
    map_node,
    ready,
    unhindered,
)
from devarray._dispatch.deferral.evaluation import (
    MapNode,
    OpaqueNode,
    is_worth_a_kernel,
    store,
    store_what_is_wanted,
)
from devarray._dispatch.deferral.graph import (
    Node,
    Pass,
    Window,
    is_shared,
    lowered,
    nobody,
    outline,
)
from devarray._dispatch.deferral.policy import LAUNCH_ELEMENTS
from devarray._runtime.device import Device


def _references_to_a_temporary() -> int:
    """Return what `getrefcount` gives in `__setitem__` for an unnamed value, or 0 if a named one
    looks the same."""
    counts = []

    class Probe:
        def __setitem__(self, key: object, value: object) -> None:
            counts.append(sys.getrefcount(value))

    named = object()
    Probe()[0] = object()
    Probe()[0] = named
    return counts[0] if counts[0] < counts[1] else 0


TEMPORARY = _references_to_a_temporary()


def write(
    device: Device,
    expression: Expression,
    target: View,
    arguments: Sequence[Any],
    last_use: DeviceArray | None = None,
) -> bool:
    """Write a result, cast, to `target`, in the pass that computes any pending arguments.

    Those stay pending in case they are needed again, and so are stored first if they read `target`.
    `last_use` is one that will not be needed. Tell whether its inputs were overwritten instead.
    """
    context, expression = device._context, cast_to(expression, target.dtype)
    spent = spendable(last_use)
    context.backlog.before_write(target, spent)
    if (
        target.size
        and has_pending(arguments)
        and not (context.is_host and depends_on_layout(expression, arguments))
    ):
        given = [a._contents for a in arguments if isinstance(a, DeviceArray)]
        nodes = [data.node if isinstance(data, Window) else data for data in given]
        sources = [node for node in nodes if isinstance(node, MapNode)]
        store_what_is_wanted(device, sources, may_be_temporary=True)
        root = partial(_root, device, expression, target.shape, arguments)
        if write_fused(device, target, root, spent, sources):
            return is_lost(spent)
    overwrite(device, device._engine.plan_map(expression), target, ready(arguments))
    return False


def _root(device: Device, expression: Expression, shape: Shape, arguments: Sequence[Any]) -> Node:
    node = None if expression.steps else arguments[0]._contents
    if type(node) is MapNode and node.shape == shape and is_joinable(device, node):
        return node
    return map_node(device, expression, shape, arguments)


def assign_pending(x: DeviceArray, target: View, value: DeviceArray, is_temporary: bool) -> None:
    """Assign to a view of `x`. A temporary takes one pass even if it reads its own positions."""
    device, data = x._device, value._contents
    is_kept_whole = (data.shape, data.dtype) == (target.shape, target.dtype)
    last_use = value if is_temporary and is_kept_whole and is_plain(target) else None
    if write(device, conversion(data.dtype, data.dtype), target, [value], last_use):
        recover(value, _copy, [target], [holder_of(x)])


def is_plain(target: View) -> bool:
    """Whether each position of a view keeps what is written to it, until our next write."""
    return not (is_shared(target) or may_overlap_itself(target.shape, target.strides))


def _copy(node: Node, source: View) -> View:
    out = result_in_order(node.device._context, node.shape, node.dtype, node.order)
    assign(node.device, out, source)
    return out


def pending_node(x: DeviceArray | None) -> Node | None:
    data = None if x is None else x._contents
    return data if isinstance(data, JOINABLE) and data.view is None else None


def spendable(x: DeviceArray | None) -> Node | None:
    """Return the node of a seeming temporary, unless a view could be what refers to that."""
    node = pending_node(x)
    return None if node is None or node.has_windows else node


def is_lost(spent: Node | None) -> bool:
    """Whether a fused write has overwritten what a node reads, perhaps as a thread evaluated it."""
    return spent is not None and spent.owner is nobody


def recover(
    value: DeviceArray, compute: Callable[..., View], views: list[View], holders: list[Holder]
) -> None:
    """Make a lost value stand for what was written with it.

    It only seemed a temporary if a caller in C holds the one reference.
    """
    device, data = value._device, value._contents
    form = outline(conversion(data.dtype, data.dtype), data.shape, (data.shape, data.strides))
    with device._context.lock:
        node = OpaqueNode(device, form, views, holders)
        node.compute = compute
        listed(value, node)._contents = node


class _Write:
    """A pass over pending operands into an array. Unlike a node's, it cannot be done twice.

    So it stands in the backlog while it runs, and a write to its inputs waits for it. A device has
    one at a time, or two could wait for each other.
    """

    nbytes = oldest = 0

    def __init__(self, timeline: Timeline, whole: Pass, target: View, running: Any) -> None:
        self.timeline, self._running = timeline, running
        self.whole, self._target, self._has_ended = whole, target.storage, False

    def inputs(self) -> list[tuple[Storage, Holder]]:
        views = [o for o in self.whole.operands if isinstance(o, View) and not self._has_ended]
        return [(v.storage, lambda: self) for v in views if v.storage is not self._target]

    def run(self, others: Sequence[Work] = ()) -> None:
        with self._running:
            self._has_ended = True


def write_fused(
    device: Device,
    target: View,
    make_root: Callable[[], Node | None],
    spent: Node | None,
    sources: Sequence[MapNode] = (),
) -> bool:
    """Write the node from `make_root`, and tell if that was done. Only `spent` reads `target`.

    `sources` are evaluated a call at a time if the pass has yet to earn a kernel.
    """
    work, running, storage = device._context.backlog.work, Lock(), target.storage
    own: _Write | None = None

    def reserve(device: Device) -> None:
        nonlocal own
        last_reader = storage.last_reader
        if WRITE not in work and (root := make_root()) is not None:
            storage.last_reader = last_reader  # the root is never in the backlog
            own = work[WRITE] = _Write(root.timeline, lowered([root]), target, running)

    with running:
        try:
            unhindered(device, reserve)
            if own is None:
                return False
            whole, is_in_place = own.whole, spent is not None and storage.last_reader
            if is_worth_a_kernel(whole):
                if is_in_place and _copies_too_much(whole, target):
                    if whole.nodes[-1] is spent:
                        store(whole, whole.nodes[-1:])
                    return False
                plan = device._engine.plan_map(whole.expression)
                if spent is not None and is_in_place:
                    _spend(spent, partial(overwrite, device, plan, target, whole.operands))
                else:
                    overwrite(device, plan, target, whole.operands)
                for node in whole.nodes:
                    node.passes += 1
                return True
        finally:
            if own is not None:
                work.pop(WRITE, None)
    for source in sources:
        source.run_in_steps()
    return False


def _copies_too_much(whole: Pass, target: View) -> bool:
    """Whether storing the result first is quicker than copying the operands that overlap."""
    cost = 0
    for operand in whole.operands:
        is_near = isinstance(operand, View) and operand.storage is target.storage
        if is_near and not operand.same_elements(target) and operand.may_overlap(target):
            cost += operand.size + LAUNCH_ELEMENTS
            if cost > target.size:
                return True
    return False


def _spend(node: Node, overwrite_inputs: Callable[[], None]) -> None:
    work = node.device._context.backlog.work
    try:
        work.pop(node.number, None)
        overwrite_inputs()
        node.owner = nobody
    finally:
        if node.owner is not nobody and node.view is None:
            work[node.number] = node
