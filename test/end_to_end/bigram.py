"""A small language model with tied weights, trained both by trainc and by numpy in f64."""

from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest

from support import safetensors
from support.commands import PLAIN_SGD, TRAINC, Run, call, train

INPUTS = Path(__file__).parent / "Inputs"
MODEL = INPUTS / "bigram.tc"
VOCAB, SEQ, WIDTH = 101, 13, 19
IGNORED = -100
SHAPES = {
    "embed.weight": [VOCAB, WIDTH],
    "hidden.weight": [WIDTH, WIDTH],
    "hidden.bias": [WIDTH],
    "spare.weight": [3, 3],
    "spare.bias": [3],
}

SGD = {**PLAIN_SGD, "learning_rate": 0.5, "max_steps": 2}
ADAMW = {
    "optim": "adamw_torch",
    "learning_rate": 0.01,
    "lr_scheduler_type": "cosine",
    "warmup_steps": 2,
    "max_steps": 6,
    "weight_decay": 0.3,
    "adam_beta1": 0.8,
    "adam_beta2": 0.95,
    "adam_epsilon": 1e-5,
    "max_grad_norm": 0.5,
}


def examples(count, seed=0):
    ids = np.random.default_rng(seed).integers(VOCAB, size=[count, SEQ + 1], dtype=np.int32)
    return {"input_ids": ids[:, :-1].copy(), "targets": ids[:, 1:].copy()}


def examples_with_targets(counts, seed=0):
    """Example i keeps its last `counts[i]` targets."""
    data = examples(len(counts), seed)
    data["targets"][np.arange(SEQ) < SEQ - np.array(counts)[:, None]] = IGNORED
    return data


def rows(data, selection):
    return {name: tensor[selection] for name, tensor in data.items()}


def loss_and_gradients(weights, data, smoothing=0.0):
    counted = data["targets"] != IGNORED
    ids, targets = data["input_ids"][counted], data["targets"][counted]
    table = weights["embed.weight"].astype(np.float64)
    hidden = np.tanh(table[ids] @ weights["hidden.weight"].T + weights["hidden.bias"])
    logits = hidden @ table.T
    log_probs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    wanted = (1 - smoothing) * np.eye(VOCAB)[targets] + smoothing / VOCAB

    d_logits = (np.exp(log_probs) - wanted) / len(ids)
    d_hidden = d_logits @ table * (1 - hidden**2)
    d_table = d_logits.T @ hidden
    np.add.at(d_table, ids, d_hidden @ weights["hidden.weight"])
    return -np.sum(wanted * log_probs) / len(ids), {
        "embed.weight": d_table,
        "hidden.weight": d_hidden.T @ table[ids],
        "hidden.bias": d_hidden.sum(0),
    }


def learning_rate(options, done):
    """The rate of the update that follows `done` others."""
    peak, kind = options["learning_rate"], options.get("lr_scheduler_type", "linear")
    warmup = options.get("warmup_steps", 0)
    if kind == "constant":
        return peak
    if done < warmup:
        return peak * done / warmup
    progress = (done - warmup) / (options["max_steps"] - warmup)
    return peak * {"linear": 1 - progress, "cosine": (1 + np.cos(np.pi * progress)) / 2}[kind]


class AdamW:
    def __init__(self, options):
        self.betas = options.get("adam_beta1", 0.9), options.get("adam_beta2", 0.999)
        self.epsilon = options.get("adam_epsilon", 1e-8)
        self.decay = options.get("weight_decay", 0.0)
        self.moments = {}

    def updated(self, name, weight, gradient, rate, step):
        beta1, beta2 = self.betas
        mean, square = self.moments.get(name, (0, 0))
        mean = beta1 * mean + (1 - beta1) * gradient
        square = beta2 * square + (1 - beta2) * gradient**2
        self.moments[name] = mean, square
        change = mean / (1 - beta1**step) / (np.sqrt(square / (1 - beta2**step)) + self.epsilon)
        return weight * (1 - rate * self.decay * (weight.ndim >= 2)) - rate * change


class Sgd:
    def updated(self, name, weight, gradient, rate, step):
        return weight - rate * gradient


class Job:
    """The model with random weights on disk."""

    def __init__(self, folder):
        self.folder, self.runs = folder, 0
        rng = np.random.default_rng(1)
        self.weights = {k: rng.normal(0, 0.4, v).astype(np.float32) for k, v in SHAPES.items()}
        self.weights_file = self.save("start", self.weights)

    def save(self, name, tensors):
        return safetensors.save(self.folder / f"{name}.safetensors", tensors)

    def options(self, data, batch=4, accumulation=1, **options):
        self.runs += 1
        return {
            "output_dir": self.folder / f"run{self.runs}",
            "init_from": self.weights_file,
            "train_file": self.save("train", data),
            "shuffle": False,
            "per_device_train_batch_size": batch,
            "gradient_accumulation_steps": accumulation,
            **options,
        }

    def run(self, data, **options):
        return train(MODEL, **self.options(data, **options))

    def stopped(self, status, data, **options):
        """Returns the messages of a run that must exit with `status`, and its output folder."""
        options = self.options(data, **options)
        return call(TRAINC, "run", MODEL, status=status, **options).stderr, options["output_dir"]

    def expected(self, batches, smoothing=0.0, **options):
        """Trains in numpy, a step on each of the global batches."""
        weights = {name: weight.astype(np.float64) for name, weight in self.weights.items()}
        optimizer = Sgd() if options.get("optim") == "sgd" else AdamW(options)
        limit = options.get("max_grad_norm", 1.0) or np.inf
        metrics = []
        for step, data in enumerate(batches, 1):
            loss, gradients = loss_and_gradients(weights, data, smoothing)
            trained = [name for name in gradients if not fnmatch(name, options.get("freeze", ""))]
            norm = np.sqrt(sum(np.sum(gradients[name] ** 2) for name in trained))
            rate = learning_rate(options, step - 1)
            for name in trained:
                clipped = gradients[name] * min(1, limit / (norm + 1e-6))
                weights[name] = optimizer.updated(name, weights[name], clipped, rate, step)
            metrics.append({"step": step, "loss": loss, "grad_norm": norm, "learning_rate": rate})
        return Run(metrics, weights, "")

    def assert_same_weights(self, actual, expected):
        assert actual.weights.keys() == self.weights.keys()
        for name, start in self.weights.items():
            assert actual.weights[name].dtype == np.float32, name
            assert actual.weights[name].shape == start.shape, name
            error = np.linalg.norm(actual.weights[name] - expected.weights[name])
            assert error <= 1e-4 * np.linalg.norm(expected.weights[name] - start), name

    def assert_same(self, actual, expected):
        for key in ["step", "loss", "grad_norm", "learning_rate"]:
            assert actual.series(key) == pytest.approx(expected.series(key), rel=1e-5), key
        self.assert_same_weights(actual, expected)


def batches_of(data, size):
    return [rows(data, slice(i, i + size)) for i in range(0, len(data["targets"]), size)]
