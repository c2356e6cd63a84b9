"""Ctrl-C is always delivered, ends a wait, and leaves memory and state as they should be."""

import signal
from contextlib import ExitStack

import pytest

import devarray as xp
from tests.support.memory import run_script, start_script

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="no interval timers")
OPENCL_MEMORY = ["fine", "coarse", "buffer"]


def run_in(memory, script):
    if memory == "host":
        return run_script(script, "cpu")
    return run_script(script, "opencl", DEVARRAY_OPENCL_MEMORY=memory)


def test_an_interrupt_as_an_array_dies_frees_nothing_under_its_kernels():
    script = """
        import _thread, operator, signal

        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = xp.to_device(np.ones(10_000_000, np.int32), device)
        before = xp.memory.stats(device).used
        held = [x + x]
        for _ in range(10):
            held[0] += x
        try:
            list(map(operator.call, [_thread.interrupt_main, held.clear]))
        except KeyboardInterrupt:
            print("delivered")
        device.synchronize()
        assert xp.memory.stats(device).used == before
    """
    assert run_script(script, "opencl") == "delivered\n"


@pytest.mark.parametrize("memory", ["host", *OPENCL_MEMORY])
def test_thousands_of_timed_interrupts_do_no_harm(memory):
    script = """
        import threading
        from devarray._core import profiling
        from tests.safety.interrupting import interrupt_often

        context, stream = device._context, xp.Stream(device)
        values = np.arange(20_000, dtype=np.int32)
        x, out = xp.to_device(values, device), np.empty_like(values)
        exchange = xp.ExchangeBuffer.from_array(x + x)
        before = xp.memory.stats(device).used

        def arithmetic():
            y = x + x
            with stream:
                y += x
            with xp.Stream(device):
                return y[:3000] + y[:3000]

        def transfers():
            xp.to_host(xp.to_device(values, device) + x, out=out)
            xp.to_device(values[:9], device).to_host()
            exchange.download().wait()
            exchange.upload()

        def sharing():
            y = x + x
            with xp.memory.mapped(y) as view:
                view[0] = 1
            del view
            np.from_dlpack(y + y, device="cpu")
            xp.from_dlpack(values).to_host()

        def book_keeping():
            with xp.profile(), xp.memory.allocate(80_000, device) as buffer:
                buffer.write(values)
                x + buffer.view(xp.int32, values.size)
            xp.memory.release_cached(device)

        def check():
            assert context.current.timeline is context.default_timeline
            assert not profiling.listeners and profiling._open.category is None
            out[:] = 7  # no copy may still be on its way here
            assert (xp.to_host(arithmetic()) == 6 * values[:3000]).all()
            device.synchronize()
            assert (out == 7).all() and (exchange.host == 2 * values).all()
            assert xp.memory.stats(device).used == before

        for work in (arithmetic, transfers, sharing, book_keeping):
            interrupt_often(work, 300, check)
        other = threading.Thread(target=check, daemon=True)  # would hang on a lock left held
        other.start()
        other.join(60)
        xp.memory.release_cached(device)
        print(other.is_alive(), xp.memory.stats(device).cached)
    """
    assert run_in(memory, script) == "False 0\n"


def test_an_update_in_place_is_made_whole_or_not_at_all():
    script = """
        from tests.safety.interrupting import interrupt_often

        x = xp.zeros(3_000_000, dtype=xp.int32, device=device)

        def check():
            assert np.ptp(x.to_host()) == 0

        interrupt_often(lambda: x.__iadd__(1), 100, check)
        interrupt_often(lambda: x.__setitem__(..., x[0] + 1), 100, check)
    """
    run_script(script, "cpu")


def test_the_lock_for_python_3_14_is_never_left_held():
    script = """
        from devarray._core import interrupts
        from tests.safety.interrupting import interrupt_often

        lock = interrupts._LockEnteredInPython()

        def work():
            for _ in range(100):
                with lock:
                    pass

        def check():
            assert not lock._is_owned()

        interrupt_often(work, 500, check)
        print("released")
    """
    assert run_script(script, "cpu") == "released\n"


def test_a_setting_ends_with_its_block():
    script = """
        from devarray._runtime import settings
        from tests.safety.interrupting import interrupt_often

        def work():
            with xp.allow_implicit_transfers(), xp.default_device("cpu"):
                pass

        def check():
            assert not settings.implicit_transfers_allowed() and not settings._scoped_default.get()

        interrupt_often(work, 1000, check)
    """
    run_script(script, "cpu")


def test_preparing_a_kernels_first_launch_swallows_no_interrupt():
    script = """
        from tests.safety.interrupting import interrupt_often

        backend = device._context.backend
        module = backend.load(backend.compile("kernel void f(global int* x, long n) {}"))
        interrupt_often(lambda: backend.launcher(module, "f", 1, 8), 200, lambda: None)
    """
    run_script(script, "opencl")


def test_the_hosts_threads_have_stopped_when_an_interrupt_is_raised():
    script = """
        import threading, time
        from devarray._engines.host.threads import run_parallel
        from tests.safety.interrupting import interrupt_often

        running, workers = set(), set()

        def task(number):
            if threading.current_thread() is not threading.main_thread():
                running.add(number)
                workers.add(threading.get_ident())
                time.sleep(1e-4)
                running.remove(number)
            else:
                time.sleep(1e-5)

        def check():
            assert not running

        interrupt_often(lambda: run_parallel(task, range(6)), 1500, check)
        workers.clear()
        run_parallel(task, range(3000))
        print(len(workers))
    """
    assert run_script(script, "cpu", DEVARRAY_NUM_THREADS="3") == "2\n"


@pytest.mark.parametrize("memory", OPENCL_MEMORY)
def test_an_interrupt_ends_every_wait(memory):
    """The queue is held until the interrupt has been raised, so a deaf wait would never end."""
    script = """
        import faulthandler, os, warnings
        from tests.safety.interrupting import interrupt
        from tests.support import gates

        faulthandler.dump_traceback_later(100, exit=True)
        values = np.arange(100_000, dtype=np.int32)
        x, out = xp.to_device(values, device), np.zeros_like(values)
        repr(x + x)  # compiles the kernels
        stream = xp.Stream(device)

        def profiled():
            with xp.profile():
                (x + x)._view

        def fork():
            warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
            if os.fork() == 0:
                os._exit(0)

        with stream, gates.held(xp.memory.native(stream)):
            y, event = x + x, stream.record()
            (x + x)._view  # for the pool to wait for
            for wait in (
                device.synchronize, stream.synchronize, event.wait, y.to_host, y[:9].to_host,
                lambda: xp.to_host(y, out=out), lambda: xp.copyto(y, values), lambda: repr(y),
                lambda: xp.memory.mapped(y).__enter__(), lambda: y.__dlpack__(dl_device=(4, 0)),
                lambda: xp.memory.release_cached(device), profiled, fork,
            ):
                interrupt(wait, 0.02)
        print((y.to_host() == 2 * values).all(), out.any())
    """
    assert run_in(memory, script) == "True False\n"


def test_a_program_that_an_interrupt_ends_does_not_wait_for_its_queue():
    script = """
        import faulthandler, signal
        from tests.support import gates

        faulthandler.dump_traceback_later(100, exit=True)
        x = xp.to_device(np.ones(1 << 22, np.int32), device)
        for _ in range(10):
            x += x
        gate = gates.close(device._context.default_timeline.queue.native)
        x += x
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        device.synchronize()
    """
    process = start_script(script, "opencl")
    assert process.communicate()[1].endswith("KeyboardInterrupt\n")
    assert process.returncode == -signal.SIGINT


def test_a_stream_is_left_in_the_other_ways_that_python_allows():
    stream, context = xp.Stream("cpu"), xp.Device("cpu")._context
    with pytest.raises(ZeroDivisionError), ExitStack() as stack:
        stack.enter_context(stream)
        assert context.current.timeline is stream._timeline
        raise ZeroDivisionError
    assert context.current.timeline is context.default_timeline
    stream.__enter__()
    stream.__exit__(None, None, None)
    assert context.current.timeline is context.default_timeline
