"""Judges a run on the GPU by the same run on the CPU.

Both round in the same places, but add in different orders, so some roundings go the other way. What
that may cost is measured: it is the distance between the CPU's run and the CPU's run in f32.
"""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from pathlib import Path

from gpu_kit.tensors import load_weights

METRICS = ("loss", "grad_norm", "learning_rate", "eval_loss", "loss_scale")

# Multiples of the CPU's own rounding error. Two runs that rounded independently would be 1.4 apart.
NETWORK_SHARE = 2.0
PROBE_SHARE = 0.2
METRIC_SHARE = 0.5


@dataclass
class Result:
    weights: dict[str, list[float]]
    metrics: dict[str, list[float]]

    @staticmethod
    def read(output_dir: Path) -> Result:
        text = (output_dir / "metrics.jsonl").read_text()
        lines = [json.loads(line) for line in text.splitlines()]
        metrics = {
            name: [math.nan if line[name] is None else line[name] for line in lines if name in line]
            for name in METRICS
        }
        return Result(load_weights(output_dir / "model.safetensors"), metrics)

    def all_weights(self) -> list[float]:
        return [value for name in sorted(self.weights) for value in self.weights[name]]


@dataclass
class Difference:
    subject: str
    found: float
    allowed: float

    def share(self) -> float:
        return math.inf if math.isnan(self.found) else self.found / self.allowed

    def __str__(self) -> str:
        return f"{self.subject} differs by {self.found:.1e}, of {self.allowed:.1e} allowed"


def distance(actual: list[float], expected: list[float], start: list[float]) -> float:
    """As a share of the way from `start` to `expected`."""
    if len(actual) != len(expected):
        return math.inf
    # What hardly moves is judged by its size, of which f32 keeps seven digits.
    way = max(math.dist(expected, start), 1e-2 * math.hypot(*start))
    error = math.dist(actual, expected)
    return error / way if way else error


@dataclass
class Judge:
    """Holds two runs on the CPU: one in f32, and one that leaves the weights as they start."""

    start: Result
    exact: Result

    def differences(self, actual: Result, expected: Result, slack: float) -> list[Difference]:
        """The worst comes first."""
        found = []
        for name, values in expected.weights.items():
            start = self.start.weights[name]
            noise = distance(self.exact.weights[name], values, start)
            share = PROBE_SHARE if name.startswith("probe.") else NETWORK_SHARE
            error = distance(actual.weights.get(name, []), values, start)
            found.append(Difference(name, error, share * noise + slack))

        noise = distance(self.exact.all_weights(), expected.all_weights(), self.start.all_weights())
        for name, values in expected.metrics.items():
            error = distance(actual.metrics[name], values, [0] * len(values))
            found.append(Difference(name, error, METRIC_SHARE * noise + slack))
        return sorted(found, key=Difference.share, reverse=True)
