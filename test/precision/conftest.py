import pytest

from job import Job


@pytest.fixture(autouse=True)
def poisoned_arena(monkeypatch):
    """Makes padding that nothing wrote read as NaN."""
    monkeypatch.setenv("TRAINC_POISON_ARENA", "1")


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)
