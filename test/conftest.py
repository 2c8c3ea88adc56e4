import os

import pytest

pytest.register_assert_rewrite("bigram", "measure", "probe", "tiny")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests from reading or filling the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRAINC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_real_gpu():
    """Keeps `--target auto` on the CPU, unless the tests run under `tools/dev simulate`."""
    with pytest.MonkeyPatch.context() as patch:
        if "test/simulator" not in os.environ.get("LD_LIBRARY_PATH", ""):
            patch.setenv("CUDA_VISIBLE_DEVICES", "")
        yield
