"""Gets the values and gradients of many cases from one step of one model."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from expected import Outcome, widened
from support import safetensors
from support.commands import PLAIN_SGD, UnexpectedStatus, train

# A large power of two, so that even a small gradient keeps its digits in the weight's change.
LEARNING_RATE = 2**20

TYPE_NAMES = {"float32": "f32", "int32": "i32", "int64": "i64"}


@dataclass(frozen=True)
class Layout:
    """How the examples of the step are cut into micro-batches."""

    examples: int = 3
    batch: int = 3
    accumulation: int = 1

    def __str__(self):
        return f"{self.examples} examples as {self.accumulation}x{self.batch}"


def one_step(model, weights, inputs, layout, folder, **options):
    """Returns the loss, and the gradients that one step of SGD shows."""
    run = train(
        model,
        output_dir=folder,
        init_from=safetensors.save(folder / "start.safetensors", weights),
        train_file=safetensors.save(folder / "data.safetensors", inputs),
        shuffle=False,
        per_device_train_batch_size=layout.batch,
        per_device_eval_batch_size=layout.batch,
        gradient_accumulation_steps=layout.accumulation,
        max_steps=1,
        learning_rate=LEARNING_RATE,
        **PLAIN_SGD,
        **options,
    )
    assert run.weights.keys() == weights.keys()
    (loss,) = run.series("loss")
    changes = {name: widened(start) - run.weights[name] for name, start in weights.items()}
    return Outcome(np.array(loss), {name: changes[name] / LEARNING_RATE for name in changes})


def input_type(data):
    sizes = ", ".join(["batch", *map(str, data.shape[1:])])
    return f"{TYPE_NAMES[data.dtype.name]}[{sizes}]"


class Model:
    """A model whose loss is the sum of the samples' terms."""

    def __init__(self, samples, layout):
        self.samples, self.layout = samples, layout
        self.weights, self.inputs = {}, {}
        self.terms = [self.add(f"case{i}", sample) for i, sample in enumerate(samples)]
        if not self.inputs:
            self.inputs["nothing"] = np.zeros(layout.examples, np.float32)
            self.terms.append("nothing.mean()")

    def add(self, case, sample):
        """Declares the sample's parameters and inputs, and returns its term."""
        arguments = []
        for name in sample.case.operands:
            parts = []
            if name in sample.inputs:
                parts.append(f"{case}_{name}_input")
                self.inputs[parts[-1]] = sample.inputs[name]
            if name in sample.weights:
                parts.append(f"{case}_{name}")
                self.weights[parts[-1]] = sample.weights[name]
            arguments.append(" + ".join(parts))
        term = f"{case}({', '.join(arguments)})"
        if sample.probe is None:
            return term
        if sample.mix is not None:
            self.inputs[f"{case}_mix"] = sample.mix
            term += f" * {case}_mix"
        self.weights[f"{case}_probe"] = sample.probe
        return f"({term} * {case}_probe).sum()"

    def source(self):
        lines = [sample.case.definition(f"case{i}") for i, sample in enumerate(self.samples)]
        lines.append("model Cases:")
        for name, weight in self.weights.items():
            lines.append(f"    {name} = param({list(weight.shape)}, constant(0.0))")
        inputs = (f"{name}: {input_type(data)}" for name, data in self.inputs.items())
        lines.append(f"    def forward({', '.join(inputs)}):")
        lines.append(f"        loss = {self.terms[0]}")
        lines += [f"        loss = loss + {term}" for term in self.terms[1:]]
        lines.append("        return loss\n")
        return "\n".join(lines)

    def step(self, folder, cpu_arch):
        """Trains for one step, and returns each sample's outcome."""
        (folder / "cases.tc").write_text(self.source())
        step = one_step(
            folder / "cases.tc", self.weights, self.inputs, self.layout, folder, cpu_arch=cpu_arch
        )
        return [
            Outcome(
                step.value if sample.probe is None else step.gradients[f"case{i}_probe"],
                {name: step.gradients[f"case{i}_{name}"] for name in sample.weights},
            )
            for i, sample in enumerate(self.samples)
        ]


def measure(samples, layout, cpu_arch, root):
    """Returns for each sample its outcome, or the error with which trainc stopped.

    A model that fails is halved until the cases at fault stand alone.
    """
    folder = Path(tempfile.mkdtemp(dir=root))
    try:
        return Model(samples, layout).step(folder, cpu_arch)
    except UnexpectedStatus as error:
        if len(samples) == 1:
            return [error]
        halves = samples[: len(samples) // 2], samples[len(samples) // 2 :]
        outcomes = [item for half in halves for item in measure(half, layout, cpu_arch, root)]
        fails_only_together = all(isinstance(outcome, Outcome) for outcome in outcomes)
        return [error] * len(samples) if fails_only_together else outcomes
