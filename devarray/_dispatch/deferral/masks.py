"""Selecting by a mask, put off so that `x[mask] = f(y[mask])` can be one map over every position.

The count cannot wait, since it is the result's shape. Selections by one mask share it.
"""

from functools import lru_cache, partial

import numpy as np

from devarray._array import DeviceArray, wrap, wrap_result
from devarray._core.engine import Compaction
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType, Scalar, bool_, kind_of
from devarray._core.ops.expression import Expression, Slot, cast, conversion, lower, term
from devarray._core.ops.operations import OPERATIONS
from devarray._core.plans import MOST_PLANS
from devarray._core.threads import is_alone
from devarray._dispatch.compaction import compacted, flattened
from devarray._dispatch.compute import apart_from, copied, overwrite
from devarray._dispatch.deferral import policy
from devarray._dispatch.deferral.calls import holder_of, is_joinable, listed, rebuilt
from devarray._dispatch.deferral.evaluation import MapNode, OpaqueNode
from devarray._dispatch.deferral.graph import Node, is_shared, nobody, outline, pending_nodes
from devarray._dispatch.deferral.writes import (
    is_lost,
    is_plain,
    pending_node,
    recover,
    spendable,
    write_fused,
)
from devarray._runtime.device import Device

_REWRITTEN_FROM = 1 << 11  # elements, on the host


class _Selection(OpaqueNode):
    """Its operands are the array and the mask. While it is pending, neither has been written."""

    __slots__ = ("counted",)
    counted: Compaction | None

    def become(self, view: View) -> None:
        super().become(view)
        self.counted = None


def selected(x: DeviceArray, mask: View, key: object) -> DeviceArray:
    """Return the elements of `x` where `mask`, which `key` gave, is true."""
    device, source = x._device, x._view
    context = device._context
    is_costly = mask.size >= policy.MIDDLING and policy.is_costly(device, source)
    if (
        not (is_costly or policy.is_large(device, mask.size))
        or is_shared(source)
        or is_shared(mask)
    ):
        return wrap(device, compacted(device, mask, source))
    counted = _earlier_count(device, mask)
    counted = counted or device._engine.plan_compact(flattened(device, mask), source.dtype)
    form = outline(conversion(source.dtype, source.dtype), (counted.count,))
    holders = [holder_of(x), holder_of(key) if isinstance(key, DeviceArray) else nobody]
    with context.lock:
        node = _Selection(device, form, [source, mask], holders)
        node.counted, node.compute = counted, partial(_keep, counted)
        result = listed(wrap_result(device, node), node)
    if node.reads_shared or node.size < 2:  # a single element could be broadcast
        node.run()
    context.backlog.keep_within_bounds()
    return result


def _keep(counted: Compaction, node: Node, source: View, mask: View) -> View:
    return counted.keep(flattened(node.device, source))


def _earlier_count(device: Device, mask: View) -> Compaction | None:
    backlog = device._context.backlog
    with backlog.lock:
        nodes = [work for work in backlog.listed() if isinstance(work, Node)]
        for node in pending_nodes(nodes if mask.storage.last_reader else ()):
            if isinstance(node, _Selection) and node.operands[1].same_elements(mask):
                return node.counted
    return None


def assign_where(device: Device, target: View, mask: View, source: View | Scalar) -> None:
    """Write where `mask` is true. Views broadcast to `target`, and a scalar has its dtype."""
    is_few = device._context.is_host and target.size < _REWRITTEN_FROM
    if not is_few and may_rewrite(device, target):
        plan = device._engine.plan_map(choice(source.dtype, target.dtype))
        overwrite(device, plan, target, (mask, source, target))
        return
    device._context.backlog.before_write(target)
    if isinstance(source, View):
        is_alike = source.dtype == target.dtype
        source = (
            apart_from(device, source, target) if is_alike else copied(device, source, target.dtype)
        )
    values = source.numpy() if isinstance(source, View) else source
    np.copyto(target.numpy(), values, where=apart_from(device, mask, target).numpy())


def may_rewrite(device: Device, target: View) -> bool:
    """Whether a masked write may store to every position, unnoticed by those who use the others.

    A device orders the work on an array, but the host's threads and processes run side by side.
    """
    return not device._context.is_host or (is_alone() and not is_shared(target))


def assign_selected(x: DeviceArray, mask: View, value: DeviceArray, is_temporary: bool) -> bool:
    """Do `x[mask] = value` as one map, if `value` is made of selections by `mask`. Tell if so."""
    device, target, node = x._device, x._view, pending_node(value)
    is_convertible = value.dtype == target.dtype or kind_of(value.dtype) != "c"
    if node is None or not (is_convertible and is_plain(target) and may_rewrite(device, target)):
        return False
    is_kept_whole = value.dtype == target.dtype and mask.storage is not target.storage
    spent = spendable(value) if is_temporary and is_kept_whole else None
    device._context.backlog.before_write(target, spent)
    if not write_fused(device, target, partial(_everywhere, node, mask, target), spent):
        return False
    if is_lost(spent):
        recover(value, _select_again, [target, mask], [holder_of(x), nobody])
    return True


def _select_again(node: Node, source: View, mask: View) -> View:
    return compacted(node.device, mask, source)


def _everywhere(value: Node, mask: View, target: View) -> Node | None:
    """Return a node of `value` where `mask` is true and `target` elsewhere, if that is quicker."""
    device, nodes = value.device, pending_nodes([value])
    if not is_joinable(device, value) or len(value.shape) != 1:
        return None
    copies: dict[Node, Node] = {}
    for node in nodes:
        if isinstance(node, _Selection) and node.operands[1].same_elements(mask):
            form = outline(node.expression, mask.shape)
            copies[node] = MapNode(device, form, node.operands[:1], node.holders[:1])
        elif node.is_opaque or not _is_positionless(node):
            return None
    if not (copies and _is_dense_enough(value, nodes, mask)):
        return None
    form = outline(choice(value.dtype, target.dtype), mask.shape)
    operands = [mask, rebuilt(nodes, mask.shape, lambda view: view, copies), target]
    root = MapNode(device, form, operands, [nobody] * 3)
    return root if root.fits() else None


def _is_positionless(node: Node) -> bool:
    """Whether all that it reads from memory is single elements."""
    views = [o.view if isinstance(o, Node) else o for o in node.operands]
    return all(view.size == 1 for view in views if isinstance(view, View))


def _is_dense_enough(value: Node, nodes: list[Node], mask: View) -> bool:
    if not value.is_heavy:
        return value.size * policy.SPARSEST_LIGHT >= mask.size
    names = {step.operation for node in nodes for step in node.expression.steps} - {"cast"}
    if any(OPERATIONS[name].formula for name in names):  # which may take long over any element
        return False
    if value.device._context.is_host:  # as in `depends_on_layout`
        sources = [node.operands[0] for node in nodes if node.is_opaque]
        if "pow" in names or any(min(source.strides) < 0 for source in sources):
            return False
    return value.size * policy.SPARSEST_HEAVY >= mask.size


@lru_cache(maxsize=MOST_PLANS)
def choice(given: DType, dtype: DType) -> Expression:
    """Return the assignment by a mask. Its operands are the mask, the value and the target."""
    return lower([term("where", Slot(0, bool_), cast(Slot(1, given), dtype), Slot(2, dtype))])[0]
