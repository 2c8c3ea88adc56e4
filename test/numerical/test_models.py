"""Whole models, whose repeated blocks are compiled once and differentiated through calls."""

from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from expected import Expected, stored, widened
from measure import Layout, one_step
from reference import Tensor, models
from support.commands import EXAMPLES

INPUTS = Path(__file__).parent / "Inputs"
LAYOUT = Layout(examples=5, batch=3, accumulation=2)

MODELS = {
    "gpt2": (EXAMPLES, {"vocab": 101, "seq": 19, "width": 21, "heads": 3, "depth": 3}),
    "llama": (
        EXAMPLES,
        {"vocab": 101, "seq": 13, "width": 36, "hidden": 43, "heads": 6, "depth": 3},
    ),
    "experts": (INPUTS, {"vocab": 37}),
    "recurrent": (INPUTS, {"vocab": 37}),
    "translator": (INPUTS, {"vocab": 9}),
}


@cache
class ModelSample(Expected):
    """A model with random weights and examples, of which a third of the targets are ignored."""

    def __init__(self, name):
        super().__init__(name, seed=0)
        folder, self.defines = MODELS[name]
        self.path = folder / f"{name}.tc"
        self.model = models.load(self.path, LAYOUT.examples, self.defines)
        self.parameters = dict(models.parameters_of(self.model))
        self.weights = {
            name: stored(self.rng.normal("norm" in name or "ln_" in name, 0.25, parameter.shape))
            for name, parameter in self.parameters.items()
        }
        self.inputs = {
            name: self.rng.integers(
                self.defines["vocab"], size=declared.shape, dtype=declared.dtype
            )
            for name, declared in self.model.forward.__annotations__.items()
        }
        targets = self.inputs["targets"]
        targets[self.rng.random(targets.shape) < 1 / 3] = -100

    def value(self, weights):
        for name, parameter in self.parameters.items():
            parameter.array = widened(weights[name])
        return self.model(**{name: Tensor(data) for name, data in self.inputs.items()}).array

    def step(self, folder, **options):
        return one_step(
            self.path, self.weights, self.inputs, LAYOUT, folder, defines=self.defines, **options
        )


@pytest.mark.parametrize("name", MODELS)
def test_the_loss_and_every_gradient(name, cpu_arch, tmp_path):
    sample = ModelSample(name)
    sample.assert_matches(sample.step(tmp_path, cpu_arch=cpu_arch))


@pytest.mark.parametrize(
    ("name", "frozen"),
    [
        ("gpt2", "blocks.1.*"),
        ("gpt2", "w?e.*"),
        ("llama", "model.*"),
        ("llama", "*_proj.weight"),
        ("translator", "e*"),
    ],
)
def test_freezing_leaves_the_other_gradients_as_they_were(name, frozen, tmp_path):
    sample = ModelSample(name)
    whole, outcome = sample.step(tmp_path), sample.step(tmp_path, freeze=frozen)
    for parameter, gradient in whole.gradients.items():
        expected = 0 * gradient if fnmatch(parameter, frozen) else gradient
        error = np.linalg.norm(outcome.gradients[parameter] - expected)
        assert error <= 1e-5 * np.linalg.norm(expected), parameter
