"""For tests of memory, ordering and whole processes."""

import gc
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import pytest

import devarray as xp
from tests.support import configurations
from tests.support.configurations import EVERY, STRICT, on

ROOT = Path(__file__).parents[2]

everywhere = on(*EVERY, *STRICT)
strictly = on(*STRICT)


def used(device):
    """Return the bytes that live arrays hold, with no garbage among them."""
    gc.collect()
    return xp.memory.stats(device).used


def require_mappable(device):
    if device._context.info.default_kind == "device":
        pytest.skip("the host cannot address CUDA device memory")


@contextmanager
def room_for(nbytes, device):
    """Limit a pool to what it uses now and `nbytes` more."""
    xp.memory.set_limit(used(device) + nbytes, device)
    try:
        yield
    finally:
        xp.memory.set_limit(None, device)


def start_script(source, configuration, **environment):
    """Start Python on `source`, with `np`, `xp` and a configuration's `device` defined."""
    configurations.open_device(configuration)  # skips if it is absent
    prelude = (
        "import numpy as np, devarray as xp\n"
        "from tests.support.configurations import open_device\n"
        f"device = open_device({configuration!r})\n"
    )
    return subprocess.Popen(
        [sys.executable, "-c", prelude + textwrap.dedent(source)],
        cwd=ROOT,
        env=os.environ | configurations.without_absent_cuda() | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish_script(process):
    """Return what a script printed, after checking that it neither failed, crashed nor hung."""
    try:
        output, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, ""), f"exit status {process.returncode}\n{errors}"
    return output


def run_script(source, configuration, **environment):
    return finish_script(start_script(source, configuration, **environment))
