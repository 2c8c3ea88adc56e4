"""Compiles the selected cases of each test together, since a compile costs more than a case."""

from functools import cache

import pytest

from cases import Loss
from expected import Outcome
from measure import Layout, measure
from sample import Sample
from support.processor import CPU_ARCHS, require

CASES_PER_MODEL = 48


@cache
def sample_of(case, examples):
    return Sample(case, examples)


@pytest.fixture(params=CPU_ARCHS)
def cpu_arch(request):
    require(request.param)
    return request.param


@pytest.fixture
def layout():
    return Layout()


@pytest.fixture
def sample(case, layout):
    return sample_of(case, layout.examples)


@pytest.fixture(scope="module")
def outcomes():
    return {}


def cases_from_here(request):
    """This test's case, and the next ones that differ from it in nothing else."""

    def setting(item):
        params = getattr(getattr(item, "callspec", None), "params", {})
        return item.function, {name: value for name, value in params.items() if name != "case"}

    items = request.session.items
    alike = (
        item
        for item in items[items.index(request.node) :]
        if setting(item) == setting(request.node)
    )
    return [item.callspec.params["case"] for item in alike]


@pytest.fixture
def result(request, case, layout, cpu_arch, outcomes, tmp_path):
    """The case's outcome, or the error with which trainc stopped."""
    if (case, layout, cpu_arch) not in outcomes:
        cases = [case] if isinstance(case, Loss) else cases_from_here(request)[:CASES_PER_MODEL]
        samples = [sample_of(each, layout.examples) for each in cases]
        for each, result in zip(cases, measure(samples, layout, cpu_arch, tmp_path), strict=True):
            outcomes[each, layout, cpu_arch] = result
    return outcomes.pop((case, layout, cpu_arch))


@pytest.fixture
def outcome(case, result):
    if not isinstance(result, Outcome):
        pytest.fail(f"{case.definition('case')}\n{result}", pytrace=False)
    return result
