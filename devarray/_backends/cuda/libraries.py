"""Thrust's sort, cuBLAS, cuFFT and cuSOLVER, through CuPy."""

import os
from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple

from devarray._backends.cuda.gpu import Gpu
from devarray._backends.cuda.interchange import CudaInterchange
from devarray._backends.cuda.session import Session
from devarray._core import profiling
from devarray._core.engine import Decomposition, Transform
from devarray._core.memory.context import Context
from devarray._core.memory.storage import Storage
from devarray._core.memory.view import View

# By the dtypes of the source and the result, as NumPy's characters.
_FFT_TYPES = {"FF": "C2C", "fF": "R2C", "Ff": "C2R", "DD": "Z2Z", "dD": "D2Z", "Dd": "Z2D"}
_MOST_PLANS = 8
_PLANS_SHARE = 16  # their work areas may hold one part in this many of the GPU's memory

# The batched routines suit small matrices. That for "eig" reports only its last failure.
_LARGEST_BATCHED = {"eig": 0, "eigvals": 0, "eigh": 32, "eigvalsh": 32}
_LARGEST_BATCHED_OTHERWISE = 256


class _Plan(NamedTuple):
    native: Any
    work_areas: list[Storage]

    @property
    def nbytes(self) -> int:
        return sum(area.live_block().allocation.nbytes for area in self.work_areas)


class CudaLibraries:
    def __init__(
        self, cupy: Any, cupyx: Any, gpu: Gpu, interchange: CudaInterchange, context: Context
    ) -> None:
        self._cupy = cupy
        self._cupyx = cupyx
        self._gpu = gpu
        self._interchange = interchange
        self._context = context
        # Least recently used first. CuPy's own cache lets two streams share a work area.
        self._plans: dict[tuple[int, int, int], _Plan] = {}
        context.pool.other_caches.append(partial(self._forget_plans, most=0))

    def sort(self, keys: View, order: View | None) -> None:
        # `ndarray.argsort` would copy the keys, and allocate the result itself.
        thrust = self._cupy.cuda.thrust

        def work(session: Session) -> None:
            start = session.array(keys, write=True).data.ptr
            if order is None:
                thrust.sort(keys.dtype, start, 0, keys.shape)
            else:
                order_start = session.array(order, write=True).data.ptr
                thrust.argsort(keys.dtype, order_start, start, 0, keys.shape)

        self._session("Thrust sort", keys).run(work)

    def matmul(self, out: View, a: View, b: View) -> None:
        if prod(out.shape[:-2]) == 1:
            # Only of two matrices does CuPy take a transpose without copying it. But only those
            # does CUPY_TF32 make it round to 11 bits, so then they go as stacks of one.
            stack = (1,) if os.environ.get("CUPY_TF32", "0") != "0" else ()
            out, a, b = (
                v.restride(stack + v.shape[-2:], stack + v.strides[-2:]) for v in (out, a, b)
            )
        for axis in range(out.ndim - 2):  # CuPy would copy out what it does not broadcast itself
            if a.strides[axis] == 0:
                a = a.slice(axis, 0, 1)
            elif b.strides[axis] == 0:
                b = b.slice(axis, 0, 1)

        def work(session: Session) -> None:
            result = session.array(out, write=True)
            self._cupy.matmul(session.array(a), session.array(b), out=result)

        self._session("cuBLAS matmul", out, a, b).run(work)

    def fft(self, transform: Transform, out: View, source: View) -> None:
        def work(session: Session) -> None:
            cufft = self._cupy.cuda.cufft
            kind = getattr(cufft, f"CUFFT_{_FFT_TYPES[source.dtype.char + out.dtype.char]}")
            length = max(source.shape[1], out.shape[1])
            plan = self._plan(session, length, kind, source.shape[0])
            plan.fft(
                session.array(source, write=transform == "irfft"),
                session.array(out, write=True),
                cufft.CUFFT_INVERSE if transform.startswith("i") else cufft.CUFFT_FORWARD,
            )
            self._forget_plans(_MOST_PLANS)

        self._session(f"cuFFT {transform}", source, out).run(work)

    def decompose(
        self, decomposition: Decomposition, matrices: Sequence[View], full: bool
    ) -> tuple[View, ...]:
        batch, *sides = matrices[0].shape
        largest = _LARGEST_BATCHED.get(decomposition, _LARGEST_BATCHED_OTHERWISE)
        batched = batch > 1 and max(sides) <= largest

        def part(view: View, index: int) -> View:
            return view if batched else view.select(0, index)

        def work(session: Session) -> tuple[View, ...]:
            outputs: list[View] = []
            for index in range(1 if batched else batch):
                operands = [session.array(part(matrix, index)) for matrix in matrices]
                # Without `errstate`, CuPy returns nonsense for singular matrices.
                with self._cupyx.errstate(linalg="raise"):
                    results = self._call_linalg(decomposition, operands, full)
                outputs = outputs or [
                    self._context.empty(r.shape if batched else (batch, *r.shape), r.dtype)
                    for r in results
                ]
                for output, result in zip(outputs, results, strict=True):
                    self._cupy.copyto(session.array(part(output, index), write=True), result)
            return tuple(outputs)

        self._context.current.timeline.drain()  # or CuPy would, deaf to Ctrl-C
        return self._session(f"cuSOLVER {decomposition}", *matrices).run(work)

    def _session(self, name: str, *views: View) -> Session:
        work = (f"{name} {views[0].dtype}", profiling.bytes_of(views) if profiling.listeners else 0)
        return Session(self._gpu, self._interchange, self._context, *work)

    def _call_linalg(self, name: Decomposition, operands: list[Any], full: bool) -> tuple[Any, ...]:
        linalg = self._cupy.linalg
        if name == "qr":
            results = linalg.qr(*operands, mode="complete" if full else "reduced")
        elif name == "householder":
            results = linalg.qr(*operands, mode="raw")
        elif name in ("svd", "svdvals"):
            results = linalg.svd(*operands, full_matrices=full, compute_uv=name == "svd")
        else:
            results = getattr(linalg, name)(*operands)
        return results if isinstance(results, tuple) else (results,)

    def _plan(self, session: Session, length: int, kind: int, rows: int) -> Any:
        key = (length, kind, rows)
        plan = self._plans.pop(key, None)
        if plan is None:
            session.kept = []
            plan = _Plan(self._cupy.cuda.cufft.Plan1d(*key), session.kept)
            session.kept = None
        self._plans[key] = plan
        for area in plan.work_areas:  # which makes streams take turns with the plan
            session.use(area, write=True)
        return plan.native

    def _forget_plans(self, most: int) -> None:
        room = self._context.info.total_memory // _PLANS_SHARE
        plans = self._plans
        while len(plans) > most or sum(plan.nbytes for plan in plans.values()) > room:
            oldest = next(iter(plans))
            for area in plans[oldest].work_areas:
                for timeline, _ in area.live_block().uses(write=True):
                    timeline.drain()
            with self._gpu.current():
                del plans[oldest]
