import pytest

from tests.support import configurations


def pytest_generate_tests(metafunc):
    if "gpu" in metafunc.fixturenames:
        chosen = metafunc.config.getoption("--devices") or configurations.SIMULATED_CUDA
        names = [name for name in chosen.split(",") if name.startswith("cuda")]
        metafunc.parametrize("gpu", names, indirect=True)


@pytest.fixture(scope="session")
def gpu(request):
    """The simulated GPU, or else each CUDA device given to `--devices`."""
    return configurations.open_device(request.param)


@pytest.fixture(scope="session")
def simulated():
    """The simulated GPU, for tests that look inside the simulation."""
    return configurations.open_device(configurations.SIMULATED_CUDA)
