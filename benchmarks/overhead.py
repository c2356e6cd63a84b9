"""What an import and a first use cost."""

import compileall
import os
import subprocess
import sys

import devarray as xp
from benchmarks.harness import Options, empty_caches
from benchmarks.tables import print_header, print_row

_TIMED = "import time; {setup}; t = time.perf_counter(); {work}; print(time.perf_counter() - t)"
_KEYS = "import numpy as np, devarray as xp; a = np.random.default_rng(0).integers(0, 1000, 10**6)"


def _seconds_in_new_process(setup: str, work: str, *arguments: str, **variables: str) -> float:
    command = [sys.executable, "-c", _TIMED.format(setup=setup, work=work), *arguments]
    return float(
        subprocess.run(command, env=os.environ | variables, capture_output=True, check=True).stdout
    )


def _row(name: str, value: float, unit: str, most: float) -> None:
    shown = f"{value:.2f} {unit}"
    print_row(name, f"**{shown}** (short)" if value > most else shown, f"{most:g} {unit}")


def report(options: Options) -> None:
    print_header("in a new process", "measured", "at most")
    rounds = range(2 * options.rounds)
    compileall.compile_dir(xp.__path__[0], quiet=1)  # as an install does, and did for NumPy
    pairs = [
        [_seconds_in_new_process("pass", f"import {m}") for m in ("devarray", "numpy")]
        for _ in rounds
    ]
    ours, numpys = map(min, zip(*pairs, strict=True))
    _row("import devarray", ours / numpys, "times import numpy", 1.5)

    work = "assert xp.unique_counts(xp.to_device(a, sys.argv[1])).counts.to_host().sum() == a.size"
    for device in options.devices:
        if str(device).startswith("opencl"):
            with empty_caches() as caches:
                for state, most in (("empty", 4), ("filled", 1)):
                    seconds = _seconds_in_new_process(
                        f"import sys; {_KEYS}", work, str(device), **caches
                    )
                    _row(
                        f"open {device}, upload, unique_counts; {state} caches", seconds, "s", most
                    )
