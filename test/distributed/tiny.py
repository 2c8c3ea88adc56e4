"""Trains Inputs/tiny.tc on any number of ranks, and compares the runs."""

from pathlib import Path

import numpy as np
import pytest

from support import safetensors
from support.commands import BAD_INPUT, PLAIN_SGD, TRAINC, call, train

INPUTS = Path(__file__).parent / "Inputs"
TINY = INPUTS / "tiny.tc"
VOCAB, SEQ, WIDTH, HIDDEN, DEPTH = 101, 13, 32, 88, 2
IGNORED = -100

SGD = {**PLAIN_SGD, "learning_rate": 0.1}
ADAMW = {
    "optim": "adamw_torch",
    "learning_rate": 3e-3,
    "lr_scheduler_type": "cosine",
    "warmup_steps": 2,
    "weight_decay": 0.1,
    "adam_epsilon": 1e-5,
    "max_grad_norm": 1,
}


def random_examples(count, seed=0):
    rng = np.random.default_rng(seed)
    return {name: rng.integers(VOCAB, size=(count, SEQ)) for name in ("input_ids", "targets")}


def with_targets(counts):
    """An example for each of `counts`, with that many targets."""
    examples = random_examples(len(counts))
    examples["targets"][np.arange(SEQ) >= np.array(counts)[:, None]] = IGNORED
    return examples


def random_weights():
    rng = np.random.default_rng(1)
    weights = {"embed.weight": rng.normal(0, 0.3, (VOCAB, WIDTH))}
    for layer in range(DEPTH):
        weights[f"layers.{layer}.norm.weight"] = rng.normal(1, 0.1, WIDTH)
        weights[f"layers.{layer}.up.weight"] = rng.normal(0, 0.2, (HIDDEN, WIDTH))
        weights[f"layers.{layer}.down.weight"] = rng.normal(0, 0.1, (WIDTH, HIDDEN))
    return {name: values.astype(np.float32) for name, values in weights.items()}


class Job:
    """Fully sharded, with plain SGD for 2 steps on 24 examples in order, unless told otherwise."""

    def __init__(self, folder):
        self.folder, self.model, self.runs = folder, TINY, 0
        self.weights, self.examples = random_weights(), random_examples(24)

    def save(self, name, tensors):
        return safetensors.save(self.folder / f"{name}.safetensors", tensors)

    def options(self, ranks, batch, **options):
        """Each call names another output folder."""
        self.runs += 1
        return {
            **SGD,
            "distributed_type": "FSDP",
            "num_processes": ranks,
            "per_device_train_batch_size": batch,
            "threads": 1,
            "max_steps": 2,
            "shuffle": False,
            "train_file": self.save("examples", self.examples),
            "init_from": self.save("start", self.weights) if self.weights else None,
            "output_dir": self.folder / f"run{self.runs}",
            **options,
        }

    def train(self, ranks, batch, **options):
        return train(self.model, **self.options(ranks, batch, **options))

    def fail(self, ranks, batch, status=BAD_INPUT, **options):
        """Returns the messages of a run that must stop."""
        options = self.options(ranks, batch, **options)
        return call(TRAINC, "run", self.model, status=status, **options).stderr

    def build(self, ranks, batch, **options):
        """A binary that has the job's options as its defaults."""
        options = self.options(ranks, batch, **options)
        binary = self.folder / f"binary{self.runs}"
        call(TRAINC, "build", self.model, "-o", binary, **options)
        return binary

    def assert_close(self, actual, expected):
        """Equal but for the order of f32 sums, in each step's figures and each weight's change."""
        for key in ("loss", "grad_norm"):
            assert actual.series(key) == pytest.approx(expected.series(key), rel=2e-5), key
        self.assert_close_weights(actual, expected)

    def assert_close_weights(self, actual, expected):
        assert actual.weights.keys() == expected.weights.keys()
        for name, start in self.weights.items():
            assert actual.weights[name].shape == start.shape, name
            error = np.linalg.norm(actual.weights[name] - expected.weights[name])
            change = np.linalg.norm(expected.weights[name] - start)
            assert error <= 2e-4 * change + 2e-7 * np.linalg.norm(start), name


def assert_same_bits(actual, expected):
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        assert actual[name].tobytes() == values.tobytes(), name
