import pytest

from tiny import Job


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)
