"""The comparison itself: it passes the right answer, and notices one wrong element."""

import numpy as np
import pytest

from cases import Case
from expected import Outcome
from sample import Sample


@pytest.fixture(scope="module")
def square():
    return Sample(Case("x * x", x=[301, 307]), examples=1)


@pytest.fixture
def right(square):
    x = square.weights["x"]
    return Outcome(x * x, {"x": 2 * x * square.probe})


def test_an_answer_in_f32_passes(square, right):
    square.assert_matches(right)


@pytest.mark.parametrize("error", [1e-3, np.nan])
def test_one_wrong_value_fails(square, right, error):
    right.value[-1, -1] += error
    with pytest.raises(AssertionError, match="the value"):
        square.assert_matches(right)


@pytest.mark.parametrize("error", [0.5, np.nan])
def test_one_wrong_element_of_a_gradient_fails(square, right, error):
    right.gradients["x"][-1, -1] += error
    with pytest.raises(AssertionError, match="the gradient"):
        square.assert_matches(right)


def test_a_gradient_that_is_slightly_too_large_fails(square, right):
    right.gradients["x"] *= 1.0002
    with pytest.raises(AssertionError, match="the gradient"):
        square.assert_matches(right)
