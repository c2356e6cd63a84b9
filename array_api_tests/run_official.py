"""Run the official array API test suite, from a checkout of it, on one device.

    python array_api_tests/run_official.py SUITE [--device D] [--examples N] [pytest options]

The suite's package has this folder's name. This folder has no `__init__.py`, and pytest is started
in the checkout, so the suite's package is the one that is imported.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("suite", type=Path, help="a checkout of data-apis/array-api-tests")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--examples", type=int, default=100, help="Hypothesis examples a test")
    arguments, pytest_options = parser.parse_known_args()
    for needed, what in (
        ("array_api_tests/test_has_names.py", "data-apis/array-api-tests"),
        ("array-api/src/array_api_stubs", "data-apis/array-api, as the suite's array-api folder"),
    ):
        if not (arguments.suite / needed).exists():
            parser.error(f"{arguments.suite / needed} is missing; check out {what}")
    environment = os.environ | {
        "ARRAY_API_TESTS_MODULE": "devarray",
        "DEVARRAY_DEVICE": arguments.device,
    }
    command = [sys.executable, "-m", "pytest", "array_api_tests", "-q", "--disable-deadline"]
    command += [f"--xfails-file={Path(__file__).resolve().with_name('expected_failures.txt')}"]
    command += [f"--max-examples={arguments.examples}", *pytest_options]
    return subprocess.run(command, cwd=arguments.suite, env=environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
