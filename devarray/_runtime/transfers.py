"""Moving a view's elements to and from the host. Each call is done with host memory on return."""

from collections.abc import Iterator

import numpy as np

from devarray._core import layout
from devarray._core.dtypes import HostArray, uint8
from devarray._core.expression import conversion
from devarray._core.view import View
from devarray._engines.host.evaluate import copy_array
from devarray._runtime.device import Device

STAGING_BYTES = 8 << 20  # the most that is held a second time when a layout needs packing


def upload(device: Device, target: View, source: HostArray) -> None:
    """Copy a host array of `target`'s shape and dtype, in any layout or byte order."""
    if target.size == 0:
        target.storage.live_block()
        return
    context = device._context
    source = source.view(uint8) if source.dtype.kind == "b" else source
    if (direct := context.host_access(target, write=True)) is not None:
        _pack(direct, source.copy() if np.may_share_memory(direct, source) else source)
        return
    target, source = _in_memory_order(target, source)
    if target.contiguous and source.flags.c_contiguous and source.dtype == target.dtype:
        context.write(target, source)
        return
    for piece, window in _pieces(target):
        packed = np.empty(piece.shape, piece.dtype)
        _pack(packed, source[(*window, ...)])
        if piece.contiguous:
            context.write(piece, packed)
        else:
            dense = context.empty(piece.shape, piece.dtype)
            context.write(dense, packed)
            copy_on_device(device, piece, dense)


def download(device: Device, source: View, out: HostArray | None = None) -> HostArray:
    """Copy to a host array of `source`'s shape and dtype, in any layout, or to a new one."""
    if out is None:
        out = np.empty(source.shape, source.dtype)
    context = device._context
    if (direct := context.host_access(source, write=False)) is not None:
        copy_array(out, direct.copy() if np.may_share_memory(direct, out) else direct)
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
        part = target[(*window, ...)]
        if part.flags.c_contiguous and part.dtype == dense.dtype:
            context.read(dense, part)
        else:
            np.copyto(part, context.read(dense))
    return out


def copy_between(target_device: Device, target: View, source_device: Device, source: View) -> None:
    """Copy a view to one of the same shape and dtype on another device."""
    if target.size == 0:
        return
    if (direct := source_device._context.host_access(source, write=False)) is not None:
        upload(target_device, target, direct)
    elif (direct := target_device._context.host_access(target, write=True)) is not None:
        download(source_device, source, direct)
    else:
        for piece, window in _pieces(target):
            upload(target_device, piece, download(source_device, _cut(source, window)))


def copy_on_device(device: Device, target: View, source: View) -> None:
    """Copy or cast between non-empty views of one shape that do not overlap."""
    device._engine.map(conversion(source.dtype, target.dtype), [target], [source])


def _pack(target: HostArray, source: HostArray) -> None:
    if target.dtype.kind == "b":  # NumPy takes any byte for True, and our kernels only 1
        np.not_equal(source, 0, out=target)
    else:
        copy_array(target, source)


def _in_memory_order(view: View, host: HostArray) -> tuple[View, HostArray]:
    axes = layout.memory_order(view.strides)
    return view.permute(axes), host.transpose(axes)


def _pieces(view: View) -> Iterator[tuple[View, tuple[slice, ...]]]:
    block = layout.block_shape(view.shape, STAGING_BYTES // view.dtype.itemsize)
    for window in layout.blocks(view.shape, block):
        yield _cut(view, window), window


def _cut(view: View, window: tuple[slice, ...]) -> View:
    for axis, part in enumerate(window):
        view = view.slice(axis, part.start, part.stop)
    return view
