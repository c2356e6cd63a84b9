"""Running CuPy's functions on our memory and stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from devarray._backends.cuda.interchange import CudaInterchange
from devarray._core import profiling
from devarray._core.context import Context
from devarray._core.storage import Block, Storage
from devarray._core.view import View


class Session:
    """The memory that one library call uses."""

    def __init__(
        self, cuda: Any, device: Any, interchange: CudaInterchange, context: Context
    ) -> None:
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

    @contextmanager
    def opened(self, name: str, *views: View) -> Iterator["Session"]:
        """Give CuPy our device, stream and pool, in this thread and within the block alone.

        A profile lists the work under `name`, with the size of `views`.
        """
        timeline, device = self._timeline, self._context.name
        label, nbytes = f"{name} {views[0].dtype}", profiling.bytes_of(views)
        with (
            timeline.lock,
            self._device,
            timeline.queue.native,
            profiling.queued("kernels", label, device, nbytes, timeline.queue),
        ):
            timeline.advance()
            try:
                with self._cuda.using_allocator(self._allocate):
                    yield self
            except ImportError as error:
                raise ImportError(
                    f"a CUDA library cannot be loaded ({error}); "
                    '`pip install "devarray[cuda13]"`, or "devarray[cuda12]", installs them all'
                ) from error
            finally:
                # An allocation may have waited for the stream, which then counts the tick as done.
                timeline.advance()
                for block, write in self._uses:
                    timeline.order(block, write)
                if self._refusal is not None:  # Thrust replaces the error, or even drops it
                    raise MemoryError(self._refusal) from None
        if self._host_is_watching:
            timeline.finish()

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
