"""Compares a value with numpy's in f64, and its gradients with finite differences."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

VALUE_TOLERANCE = 3e-5
GRADIENT_TOLERANCE = 5e-5
# For a result that is zero only because its terms cancel.
CANCELLATION_TOLERANCE = 1e-6

# Small enough that hardly any element steps over a kink.
STEP = 1e-7
DIRECTIONS = 3


@dataclass
class Outcome:
    """What trainc computed."""

    value: np.ndarray
    gradients: dict


def stored(array):
    array = np.asarray(array)
    return array.astype(np.float32) if array.dtype == np.float64 else array


def widened(array):
    return array.astype(np.float64 if array.dtype.kind == "f" else np.int64)


def rms(array):
    finite = np.asarray(array)[np.isfinite(array)]
    return np.sqrt(np.mean(np.square(finite))) if finite.size else 0.0


class Expected:
    """A function of `weights`. Its gradients are those of `(value * probe).sum()`."""

    def __init__(self, description, seed):
        self.description = description
        self.rng = np.random.default_rng(seed)
        self.weights = {}
        self.probe = None

    def value(self, weights):
        raise NotImplementedError

    def slope(self, name, direction):
        """The derivative of the function as one weight moves along `direction`."""
        ahead, behind = (
            self.value({**self.weights, name: widened(self.weights[name]) + step * direction})
            for step in (STEP, -STEP)
        )
        return np.sum((ahead - behind) * (1 if self.probe is None else self.probe)) / (2 * STEP)

    @cached_property
    def slopes(self):
        """For each weight, random directions and the derivatives along them.

        Such a derivative is about as large as the gradient's norm, so one wrong element among a
        million still shows.
        """
        slopes = {}
        for name, weight in self.weights.items():
            directions = self.rng.normal(size=[DIRECTIONS, *weight.shape])
            slopes[name] = directions, np.array([self.slope(name, d) for d in directions])
        return slopes

    def assert_value(self, outcome):
        expected = self.value(self.weights)
        np.testing.assert_allclose(
            outcome.value,
            expected,
            rtol=VALUE_TOLERANCE,
            atol=VALUE_TOLERANCE * rms(expected) + CANCELLATION_TOLERANCE,
            equal_nan=False,
            err_msg=f"the value of\n{self.description}",
        )

    def assert_gradients(self, outcome):
        largest = max((rms(expected) for _, expected in self.slopes.values()), default=0)
        for name, (directions, expected) in self.slopes.items():
            np.testing.assert_allclose(
                [np.sum(direction * outcome.gradients[name]) for direction in directions],
                expected,
                rtol=0,
                atol=GRADIENT_TOLERANCE * rms(expected) + CANCELLATION_TOLERANCE * (1 + largest),
                equal_nan=False,
                err_msg=f"the gradient of `{name}` in\n{self.description}",
            )

    def assert_matches(self, outcome):
        self.assert_value(outcome)
        self.assert_gradients(outcome)
