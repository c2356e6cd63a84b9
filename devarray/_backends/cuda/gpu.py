"""Making one GPU current for a call, and leaving no trace of that.

CUDA acts on the calling thread's current context, which belongs to the user. `cupy.cuda.Device`
will not do to switch it: putting "GPU 0" back in a thread that had chosen none makes a context
there, which takes hundreds of megabytes from whoever is using that card.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from threading import Thread
from typing import Any
from weakref import ref

from devarray._core.interrupts import Exit

_NO_SWITCH = nullcontext()


class Switch:
    """A `with` block between two calls into CuPy. Ctrl-C cannot part it from either."""

    def __init__(self, enter: Callable[[], object], leave: Callable[[], object]) -> None:
        self._enter, self._leave = enter, leave

    def __enter__(self) -> None:
        for _ in iter(self._enter, self):  # no interrupt is raised after a loop's own call
            return

    @Exit
    def __exit__(self) -> Iterable[Callable[[], object]]:
        return [self._leave]


class Gpu:
    """Every call into CUDA is made inside `with gpu.current():`."""

    def __init__(self, cuda: Any, number: int) -> None:
        self.cuda = cuda
        self.number = number
        self._handles: dict[ref[Any], object] = {}
        self._dead: list[ref[Any]] = []

    def current(self) -> AbstractContextManager[object]:
        driver = self.cuda.driver
        ours, theirs = self._context, driver.ctxGetCurrent()
        if theirs == ours:
            return _NO_SWITCH
        if not theirs and self.cuda.runtime.getDevice() == self.number:
            # The thread's first call would do the same, and CuPy counts on its lasting.
            driver.ctxSetCurrent(ours)
            return _NO_SWITCH
        return Switch(partial(driver.ctxSetCurrent, ours), partial(driver.ctxSetCurrent, theirs))

    def keep(self, handle: Any, owner: object) -> Any:
        """Return a new event, stream or module, for a later call to destroy once `owner` has died.

        Left to Python, that would happen in any thread, and make a context where none is current.
        """
        self._handles[ref(owner, self._dead.append)] = handle
        while self._dead:
            try:
                del self._handles[self._dead.pop()]
            except IndexError:  # another thread took the last
                break
        return handle

    @cached_property
    def _context(self) -> int:
        """The GPU's primary context, which CuPy and PyTorch share. It is made at first use."""

        found: Future[int] = Future()

        def choose() -> None:
            try:
                self.cuda.runtime.setDevice(self.number)
                found.set_result(self.cuda.driver.ctxGetCurrent())
            except Exception as error:
                found.set_exception(error)

        # A thread's choice cannot be taken back. An executor would refuse once the main one ends.
        if self.cuda.runtime.getDevice() == self.number and not self.cuda.driver.ctxGetCurrent():
            choose()
        else:
            Thread(target=choose).start()
        return found.result()
