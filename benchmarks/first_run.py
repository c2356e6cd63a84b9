"""A first scikit-learn program, in a new process with every cache empty, beside a one-line kernel.

It scales the digits data, reduces it by PCA, fits LDA and a ridge regression, and takes three
metrics. The time runs from opening the device, so it includes the test of the driver. The one-line
program is built from source and run, by a compiler that is already loaded.
"""

import json
import os
import subprocess
import sys
import time
from importlib.util import find_spec
from typing import Any

import numpy as np

import devarray as xp
from benchmarks.harness import Options, empty_caches
from benchmarks.tables import print_header, print_row

_MOST = 45
_LINES = 5
_ONE_LINE = "kernel void add(global float* x) { x[get_global_id(0)] += %d; }"


def _one_line_program(name: str) -> dict[str, float]:
    import pyopencl as cl

    from devarray._runtime.device import candidate

    backend: Any = candidate(name)._open_backend()
    context = cl.Context([backend._device])
    queue, data = cl.CommandQueue(context), np.ones(100, np.float32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
    times = []
    for number in range(_LINES):  # the first also loads the compiler, so the best is a later one
        start = time.perf_counter()
        program = cl.Program(context, _ONE_LINE % number).build()
        cl.Kernel(program, "add")(queue, data.shape, None, buffer)
        cl.enqueue_copy(queue, data, buffer)
        times.append(time.perf_counter() - start)
    np.testing.assert_array_equal(data, 1 + sum(range(_LINES)))
    return {"seconds": min(times)}


def _digits(name: str) -> dict[str, float]:
    from sklearn import config_context, metrics
    from sklearn.datasets import load_digits
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import StandardScaler

    def scores(x: Any, y: Any, target: Any) -> list[float]:
        reduced = PCA(20, svd_solver="full").fit_transform(StandardScaler().fit_transform(x))
        labels = LinearDiscriminantAnalysis().fit(reduced, y).predict(reduced)
        values = Ridge(solver="svd").fit(reduced, target).predict(reduced)
        return [
            float(metrics.accuracy_score(y, labels)),
            float(metrics.r2_score(target, values)),
            float(metrics.mean_squared_error(target, values)),
        ]

    x, y = load_digits(return_X_y=True)
    data = (x, y, y.astype(np.float64))
    expected = scores(*data)
    start = time.perf_counter()
    with config_context(array_api_dispatch=True), xp.profile() as profile:
        found = scores(*(xp.to_device(array, name) for array in data))
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    return {"seconds": seconds, "programs": len(profile.compilations)}


def _with_empty_caches(work: str, device: xp.Device, shape: str) -> Any:
    with empty_caches() as caches:
        variables = caches | {"DEVARRAY_OPENCL_KERNELS": shape, "SCIPY_ARRAY_API": "1"}
        command = [sys.executable, "-m", __name__, work, str(device)]
        child = subprocess.run(
            command, env=os.environ | variables, stdout=subprocess.PIPE, check=True
        )
    return json.loads(child.stdout)


def report(options: Options) -> None:
    if find_spec("sklearn") is None:
        print("scikit-learn is not installed.")
        return
    print_header("device", "kernel shape", "programs", "seconds", "one line", "times", "at most")
    for device in options.devices:
        if not str(device).startswith("opencl") or not device._context.info.has_float64:
            continue
        for shape in ("cpu", "gpu"):
            least = _with_empty_caches("line", device, shape)["seconds"]
            ours = _with_empty_caches("digits", device, shape)
            ratio = ours["seconds"] / least
            shown = f"**{ratio:.0f}** (short)" if ratio > _MOST else f"{ratio:.0f}"
            times = (f"{ours['seconds']:.1f}", f"{least:.2f}", shown)
            print_row(str(device), shape, str(ours["programs"]), *times, str(_MOST))


if __name__ == "__main__":
    print(json.dumps({"line": _one_line_program, "digits": _digits}[sys.argv[1]](sys.argv[2])))
