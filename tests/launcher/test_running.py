"""`python -m devarray run` starts and ends a script as `python` does, and reports on it."""

import os
import re

import pytest

from devarray.__main__ import main
from tests.support.configurations import open_device
from tests.support.versions import needs_numpy


def outcome(process):
    return process.returncode, process.stdout, process.stderr


@pytest.mark.parametrize(
    "ending",
    [
        "sys.exit(3)",
        "sys.exit('a message')",
        "raise KeyboardInterrupt",
        "import not_a_module",
        "def = 1",
        "try: np.zeros(2, 'U1', 'C', 4)\nexcept TypeError: raise OSError('second')",
        "thread = threading.Thread(target=lambda: np.zeros(1, 2, 3, 4)); thread.start()",
    ],
)
def test_arguments_exit_codes_and_tracebacks_are_pythons(run, ending):
    text = "\n".join(
        [
            "import atexit, pickle, sys, threading, numpy as np",
            "class Mine: pass",
            "atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Mine())))))",
            "print(__name__, __file__, __spec__, sys.argv, sys.path[0], np.ones(2))",
            ending,
        ]
    )
    arguments = ("--strict", "-h", "--", "a b")
    assert outcome(run(text, *arguments)) == outcome(run(text, *arguments, options=None))


def test_only_the_scripts_own_modules_get_devarray(run, tmp_path):
    made = "import numpy\nmade = type(numpy.ones(1)).__name__\n"
    for name in ("helper.py", "package/inner.py", "added/extra.py", "path/library.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(made)
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/installed.py").write_text(made)
    process = run(
        """
        import sys
        sys.path += ["added", "site-packages"]
        import helper, package.inner, extra, library, installed
        print(*[module.made for module in (helper, package.inner, extra, library, installed)])
        import numpy.linalg as la, numpy.random
        from numpy import *
        from numpy.fft import fft
        from numpy.lib.stride_tricks import sliding_window_view
        from numpy.typing import NDArray
        x: NDArray[float64] = linspace(0, 1, 4)
        made = la.inv(eye(2)), numpy.random.rand(2), fft(x), sliding_window_view(x, 2)
        print({type(array).__name__ for array in made}, isinstance(x, ndarray))
        """,
        PYTHONPATH=os.pathsep.join([str(tmp_path / "path"), os.environ.get("PYTHONPATH", "")]),
    )
    expected = "DeviceArray DeviceArray DeviceArray ndarray ndarray\n{'DeviceArray'} True\n"
    assert outcome(process) == (0, expected, "")


WITH_MASKED_FUNCTIONS = needs_numpy(">=", "2.4")  # before, they are objects, which go unnamed
LEAVING = """
    import numpy as np, helper
    x = np.arange(1000.0)
    print(x.sum(), np.sqrt(2), np.random.default_rng(0).random(3).shape)
    for _ in range(3):
        x.astype(str)
    helper.mask(x)
    print("done")
"""


@pytest.fixture
def helper(tmp_path):
    (tmp_path / "helper.py").write_text("import numpy\ndef mask(x):\n    numpy.ma.sum(x)\n")


@WITH_MASKED_FUNCTIONS
def test_the_report_gives_each_line_with_its_reason_and_cost(run, helper):
    process = run(LEAVING, options=("--profile",), DEVARRAY_DEVICE="cpu")
    title, *lines = process.stderr.splitlines()
    assert (process.returncode, title) == (0, "devarray: 2 lines left cpu, the costliest first:")
    masked, strings = sorted(lines[:2])
    assert re.fullmatch(r"  script.py:5: astype: .* \(3 calls, 24000 bytes, [\d.]+ ms\)", strings)
    assert masked.startswith("  helper.py:3: numpy.ma.sum: device arrays have no masked subclass")
    assert lines[2].split()[:3] == ["ms", "calls", "MB"] and " kernel " in lines[3]


def test_strict_stops_at_the_first_such_line(run, helper):
    process = run(LEAVING, options=("--device", "cpu", "--strict"))
    assert process.returncode == 1 and "(3,)" in process.stdout and "done" not in process.stdout
    assert 'script.py", line 5' in process.stderr
    assert "script.py:5 leaves the device, which --strict forbids: astype" in process.stderr


@pytest.mark.parametrize(
    ("line", "code"),
    [
        pytest.param("np.ma.ones(1)", 1, marks=WITH_MASKED_FUNCTIONS),
        ("np.vectorize(round)(np.ones(1))", 1),
        ("np.ones(1) + 'a'", 0),
    ],
)
def test_strict_counts_a_line_whose_error_is_caught_but_not_a_mistake(run, line, code):
    text = f"import numpy as np\ntry: {line}\nexcept Exception: pass"
    assert run(text, options=("--device", "cpu", "--strict")).returncode == code


@pytest.mark.sweep(one_in=2)
@pytest.mark.parametrize("shape", ["cpu", "gpu"])
def test_lapack_is_reported_where_it_means_leaving_a_gpu(run, shape):
    open_device("opencl")
    text = "import numpy as np\nnp.linalg.eigvalsh(np.array([[1.0] * 80] * 80))"
    process = run(text, options=("--device", "opencl"), DEVARRAY_OPENCL_KERNELS=shape)
    is_reported = re.search(r"script.py:2: LAPACK \w+ runs on the host", process.stderr)
    assert (process.returncode, bool(is_reported)) == (0, shape == "gpu")


def test_the_scripts_own_function_is_not_run_again_after_its_error(run):
    process = run(
        """
        import numpy as np
        def wrong(row):
            print("called")
            raise TypeError("mine")
        np.apply_along_axis(wrong, 0, np.ones((2, 1)))
        """
    )
    assert process.stdout == "called\n" and process.stderr.endswith("TypeError: mine\n")


def test_seeds_give_devarrays_stream_and_also_seed_libraries(run):
    process = run(
        """
        import pickle, sys, numpy as np, devarray
        theirs = sys.modules["numpy"].random
        expected = devarray.random.default_rng(4).random(3).tolist()
        np.random.seed(4)
        for made in (np.random, np.random.default_rng(4), np.random.RandomState(4)):
            made = made if made is np.random else pickle.loads(pickle.dumps(made))
            assert made.random(3).tolist() == expected
            assert made.choice(["a", "a"]) == "a"
        np.random.seed(4)
        assert theirs.rand() == theirs.RandomState(4).rand()
        rng = np.random.default_rng(4)
        state, first = rng.bit_generator.state, rng.normal()
        rng.bit_generator.state = state
        assert rng.normal() == first != rng.spawn(1)[0].normal()
        assert isinstance(np.random.rand(), float) and isinstance(rng, np.random.Generator)
        """
    )
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_worker_processes_exchange_arrays(run, method):
    open_device("opencl")
    text = f"""
        import multiprocessing, numpy as np
        def work(x):
            return x + np.ones(2)
        if __name__ == "__main__":
            with multiprocessing.get_context({method!r}).Pool(1) as pool:
                x = np.array([1.0, 2.0])
                print(x + pool.apply(work, [x]))
    """
    assert run(text, options=("--device", "opencl")).stdout == "[3. 5.]\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "name the script"),
        (["absent.py"], "No such file"),
        (["--device", "tpu", __file__], "there is no device 'tpu'"),
    ],
)
def test_a_wrong_command_says_why(arguments, words, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", *arguments])
    assert words in capsys.readouterr().err
