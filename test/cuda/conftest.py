import pytest

from simulated import SIMULATOR, Bench


@pytest.fixture(scope="session", autouse=True)
def built_simulator():
    if not SIMULATOR.is_dir():
        pytest.skip("this build is for the CPU alone")


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("bench"))
