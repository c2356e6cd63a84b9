"""An operand's memory returns to the pool with its last reference, not at a garbage collection."""

import gc

import pytest

import devarray as xp


@pytest.mark.parametrize("function", [xp.sum, xp.DeviceArray.copy, xp.nanmax])
def test_a_finished_call_holds_no_operand(function):
    gc.collect()
    gc.disable()
    try:
        before = xp.memory.stats("cpu").used
        function(xp.ones(1 << 20, device="cpu"))
        assert xp.memory.stats("cpu").used == before
    finally:
        gc.enable()
