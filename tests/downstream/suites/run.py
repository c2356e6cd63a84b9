"""Run the array API tests that SciPy and scikit-learn install, with devarray as the namespace.

    python -m tests.downstream.suites.run --device opencl sklearn scipy.stats -- -n 2

Arguments after `--` go to pytest. The exit status is 1 if a test fails that
`expected_failures.toml` does not list.
"""

import argparse
import os
import re
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).parents[3]


class Library(NamedTuple):
    distribution: str
    version: str  # the plugins use private names, and the expected failures name its tests
    sign_of_tests: str  # a pattern that every file with array API tests contains
    selection: tuple[str, ...]
    implicit_transfers: bool


LIBRARIES = {
    # SciPy's assertions call np.asarray on every result.
    "scipy": Library(
        "scipy", "1.17.1", r"\bxp\b", ("-m", "array_api_backends and not slow and not xslow"), True
    ),
    "sklearn": Library(
        "scikit-learn",
        "1.9.1",
        r"yield_(mixed_)?namespace|def test_estimators\(",
        ("-k", "devarray"),
        False,
    ),
}
SCIPY_PACKAGES = (
    "stats fft special cluster signal spatial.transform differentiate integrate optimize"
)
SUITES = ["sklearn", *(f"scipy.{name}" for name in SCIPY_PACKAGES.split())]


def run_suite(suite, device, pytest_arguments):
    """Run the tests under a package or in a module, given by its dotted name."""
    name = suite.partition(".")[0]
    library = LIBRARIES[name]
    if (installed := version(library.distribution)) != library.version:
        sys.exit(f"{library.distribution} is {installed}; install {library.version} for this suite")
    site = Path(find_spec(name).origin).parents[1]
    place = site.joinpath(*suite.split("."))
    files = sorted(place.rglob("test_*.py")) if place.is_dir() else [place.with_suffix(".py")]
    files = [f for f in files if re.search(library.sign_of_tests, f.read_text(encoding="utf-8"))]
    command = [sys.executable, "-m", "pytest", "-q", "-c", os.devnull, "--rootdir", site]
    command += ["--confcutdir", site, "--disable-warnings", "-p", "no:cacheprovider"]
    for plugin in (f"{name}_plugin", "expected_failures"):
        command += ["-p", f"tests.downstream.suites.{plugin}"]
    environment = os.environ | {
        "SCIPY_ARRAY_API": "1",
        "DOWNSTREAM_DEVICE": device,
        "DEVARRAY_IMPLICIT_TRANSFERS": str(int(library.implicit_transfers)),
    }
    print(f"{suite} on {device}", flush=True)
    command += [*library.selection, *pytest_arguments, *files]
    return subprocess.run(command, cwd=REPOSITORY, env=environment, check=False).returncode == 0


def main(arguments):
    split = arguments.index("--") if "--" in arguments else len(arguments)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", default="cpu")
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"default: {' '.join(SUITES)}")
    options = parser.parse_args(arguments[:split])
    failed = [s for s in options.suites if not run_suite(s, options.device, arguments[split + 1 :])]
    if failed:
        sys.exit(f"unexpected failures in {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
