"""Moving a view's elements to and from the host.

Only `queue_pinned_copy` returns before it is done with the host's memory. Where the two sides'
dtypes differ, the cast must be one that NumPy calls `same_kind`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from devarray._core import profiling
from devarray._core.memory import layout
from devarray._core.memory.context import host_empty
from devarray._core.memory.storage import block_behind
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import HostArray, kind_of, uint8
from devarray._core.ops.expression import conversion
from devarray._core.quiet import quietly
from devarray._engines.host.copy import copy_array
from devarray._runtime.device import Device
from devarray._runtime.peers import are_peers, copy_peers

PINNED = "pinned"
STAGING_BYTES = 8 << 20  # the most that is held a second time when a layout needs packing
_FEW_ELEMENTS = 1 << 10  # which need neither threads nor room made for them


def upload(device: Device, target: View, source: HostArray) -> None:
    """Copy a host array of `target`'s shape, in any layout or byte order."""
    with device._context.timed_transfer(target, upload=True):
        _upload(device, target, source)


def _upload(device: Device, target: View, source: HostArray) -> None:
    if target.size == 0:
        target.storage.live_block()
        return
    context = device._context
    wait_for_transfers(source, write=False)
    source = source.view(uint8) if kind_of(target.dtype) == "b" else source
    if (direct := context.host_access(target, write=True)) is not None:
        _pack(direct, source.copy() if np.may_share_memory(direct, source) else source)
        return
    target, source = _in_memory_order(target, source)
    if target.contiguous and source.flags.c_contiguous and source.dtype == target.dtype:
        context.write(target, source)
        return
    for piece, window in _pieces(target):
        packed = host_empty(piece.shape, piece.dtype)
        _pack(packed, source[window])
        if piece.contiguous:
            context.write(piece, packed)
        else:
            dense = context.empty(piece.shape, piece.dtype)
            context.write(dense, packed)
            copy_on_device(device, piece, dense)


def download(device: Device, source: View, out: HostArray | None = None) -> HostArray:
    """Copy to a host array of `source`'s shape, in any layout, or to a new one."""
    context = device._context
    if out is None and source.size <= _FEW_ELEMENTS and not profiling.listeners:
        direct = source.numpy() if context.is_host else context.host_access(source, write=False)
        if direct is not None:
            return direct.copy()
    with context.timed_transfer(source, upload=False):
        return _download(device, source, out)


def _download(device: Device, source: View, out: HostArray | None) -> HostArray:
    if out is None:
        out = host_empty(source.shape, source.dtype)
    else:
        wait_for_transfers(out, write=True)
    context = device._context
    if (direct := context.host_access(source, write=False)) is not None:
        quietly(copy_array, out, direct.copy() if np.may_share_memory(direct, out) else direct)
        return out
    if source.size == 0:
        return out
    source, target = _in_memory_order(source, out)
    if source.contiguous and target.flags.c_contiguous and source.dtype == target.dtype:
        context.read(source, target)
        return out
    for piece, window in _pieces(source):
        dense = piece
        if not piece.contiguous:
            dense = context.empty(piece.shape, piece.dtype)
            copy_on_device(device, dense, piece)
        part = target[window]
        if part.flags.c_contiguous and part.dtype == dense.dtype:
            context.read(dense, part)
        else:
            quietly(np.copyto, part, context.read(dense))
    return out


def queue_pinned_copy(device: Device, view: View, host: HostArray, *, upload: bool) -> bool:
    """Queue a copy, if `host` is this device's pinned memory and a driver can do it in one step."""
    context, pinned = device._context, block_behind(host)
    if pinned is None or pinned.pool is not context.pool or pinned.allocation.kind != PINNED:
        return False
    if not (view.size and view.contiguous and host.flags.c_contiguous and host.dtype == view.dtype):
        return False
    if upload:
        context.backlog.before_write(view)
    timeline = context.current.timeline

    def queue_copy() -> None:
        # The block's record of use protects these bytes. Were the queue to hold `host` itself,
        # the memory would count as exported until the queue next looked at its finished copies.
        whole = pinned.host_bytes
        assert whole is not None
        host_bytes = whole[host.ctypes.data - whole.ctypes.data :][: host.nbytes]
        pinned.raise_if_lost()
        allocation = timeline.begin(view.storage, write=upload)
        timeline.order(pinned, write=not upload)
        name, queue = "upload" if upload else "download", timeline.queue
        with profiling.queued("transfers", name, context.name, host.nbytes, queue):
            if upload:
                queue.upload(allocation, view.offset, host_bytes)
            else:
                queue.download(host_bytes, allocation, view.offset)

    with context.lock:
        if view.storage.exported:  # NumPy is watching, and cannot wait for a stream
            return False
        context.retrying(queue_copy)
    if upload and kind_of(view.dtype) == "b":
        copy_on_device(device, view, view.reinterpret(uint8))  # as in `_pack`
    return True


def wait_for_transfers(host: HostArray, write: bool) -> None:
    """Block until a host array may be read, or written, if copies can be queued on its memory."""
    if (block := block_behind(host)) is not None:
        block.wait_for_contents(write)


def copy_between(target_device: Device, target: View, source_device: Device, source: View) -> None:
    """Copy a view to one of the same shape on another device."""
    if target.size == 0:
        return
    if (direct := source_device._context.host_access(source, write=False)) is not None:
        upload(target_device, target, direct)
    elif (direct := target_device._context.host_access(target, write=True)) is not None:
        download(source_device, source, direct)
    elif are_peers(target_device._context, source_device._context):
        _copy_peers(target_device, target, source_device, source)
    else:
        for window in _windows(target.shape, max(target.dtype.itemsize, source.dtype.itemsize)):
            staged = download(source_device, _cut(source, window))
            upload(target_device, _cut(target, window), staged)


def _copy_peers(target_device: Device, target: View, source_device: Device, source: View) -> None:
    sent, received = source, target
    if not source.contiguous or source.dtype != target.dtype:
        sent = source_device._context.empty(source.shape, target.dtype)
        copy_on_device(source_device, sent, source)
    if not target.contiguous:
        received = target_device._context.empty(target.shape, target.dtype)
    copy_peers(target_device._context, received, source_device._context, sent)
    if received is not target:
        copy_on_device(target_device, target, received)


def copy_on_device(device: Device, target: View, source: View) -> None:
    """Copy or cast between non-empty views of one shape that do not overlap."""
    device._engine.map(conversion(source.dtype, target.dtype), [target], [source])


def _pack(target: HostArray, source: HostArray) -> None:
    if kind_of(target.dtype) == "b":  # NumPy takes any byte for True, and our kernels only 1
        np.not_equal(source, 0, out=target)
    else:
        quietly(copy_array, target, source)


def _in_memory_order(view: View, host: HostArray) -> tuple[View, HostArray]:
    axes = layout.memory_order(view.strides)
    return view.permute(axes), host.transpose(axes)


def _pieces(view: View) -> Iterator[tuple[View, Any]]:
    """Yield each piece that fits the staging area, and the NumPy index of the same elements."""
    for window in _windows(view.shape, view.dtype.itemsize):
        yield _cut(view, window), window or ...  # `a[()]` would be a scalar


def _windows(shape: layout.Shape, itemsize: int) -> Iterator[tuple[slice, ...]]:
    return layout.blocks(shape, layout.block_shape(shape, STAGING_BYTES // itemsize))


def _cut(view: View, window: tuple[slice, ...]) -> View:
    for axis, part in enumerate(window):
        view = view.slice(axis, part.start, part.stop)
    return view
