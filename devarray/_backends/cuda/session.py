"""Running CuPy's functions on our memory and stream."""

from contextlib import ExitStack
from typing import Any, Self

from devarray._backends.cuda.interchange import CudaInterchange
from devarray._core import profiling
from devarray._core.context import Context
from devarray._core.storage import Block, Storage
from devarray._core.view import View


class Session:
    """One library call, and the memory that it uses.

    Within a `with` block, and in that thread alone, CuPy has our device, stream and pool. A profile
    lists the work under `label`, with `nbytes`.
    """

    def __init__(
        self,
        cuda: Any,
        device: Any,
        interchange: CudaInterchange,
        context: Context,
        label: str,
        nbytes: int,
    ) -> None:
        self._label, self._nbytes = label, nbytes
        self._cuda = cuda
        self._device = device
        self._interchange = interchange
        self._context = context
        self._timeline = context.current.timeline
        self._uses: list[tuple[Block, bool]] = []
        self._host_is_watching = False
        self._refusal: str | None = None
        self.kept: list[Storage] | None = None  # collects what CuPy allocates, while it is a list

    def use(self, storage: Storage, write: bool) -> None:
        self._uses.append((self._timeline.use(storage, write), write))
        self._host_is_watching |= storage.exported

    def array(self, view: View, write: bool = False) -> Any:
        self.use(view.storage, write)
        return self._interchange.native(view, view.storage)

    def __enter__(self) -> Self:
        timeline, name = self._timeline, self._context.name
        with ExitStack() as scopes:
            scopes.enter_context(timeline.lock)
            scopes.enter_context(self._device)
            scopes.enter_context(timeline.queue.native)
            scopes.enter_context(
                profiling.queued("kernels", self._label, name, self._nbytes, timeline.queue)
            )
            scopes.enter_context(self._cuda.using_allocator(self._allocate))
            timeline.advance()
            self._scopes = scopes.pop_all()
        return self

    # Not a `contextmanager`: an error raised in one keeps the arrays alive in a reference cycle.
    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._scopes:
            # An allocation may have waited for the stream, which then counts the tick as done.
            self._timeline.advance()
            for block, write in self._uses:
                self._timeline.order(block, write)
        if self._refusal is not None:  # Thrust replaces the error, or even drops it
            raise MemoryError(self._refusal) from None
        if isinstance(error, ImportError):
            raise ImportError(
                f"a CUDA library cannot be loaded ({error}); "
                '`pip install "devarray[cuda13]"`, or "devarray[cuda12]", installs them all'
            ) from error
        if self._host_is_watching:
            self._timeline.finish()

    def _allocate(self, nbytes: int) -> Any:
        try:
            storage = self._context.allocate(nbytes)
        except MemoryError as error:
            self._refusal = str(error)
            raise
        self.use(storage, write=True)
        if self.kept is not None:
            self.kept.append(storage)
        return self._interchange.pointer(storage.live_block().allocation.address, nbytes, storage)
